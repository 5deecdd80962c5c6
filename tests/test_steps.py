import pytest

from proctor.nightly.steps import steps_in


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*", {"step-500": "500", "step-1,000.jsonl": "1,000", "ckpt=1,250,000": "1,250,000"}),
        ("*", {"step-900M": "900M", "step-1B": "1B", "step-1.5B/x": "1.5B", "step9base": "9"}),
        ("*", {"step_500": "500", "step_9_000": "9_000", "step_10_500": "10_500"}),
        ("*", {"step_500_200.jsonl": "500", "step_1000_200.jsonl": "1000"}),
        ("*", {"step-100.5.jsonl": "100", "step=5,128k": "5", "iteration_7": "7"}),
        ("*/*", {"step-100/s_iter1.jsonl": "100", "step-200/writer2.jsonl": "200"}),
        ("/ckpt-3/iter_*", {"/ckpt-3/iter_0500": "0500"}),
        ("step-*/of_ckpt1.jsonl", {"step-20/of_ckpt1.jsonl": "20"}),
        ("*/*", {"from-step-9/step-10": "10", "final/samples.jsonl": None}),
    ],
)
def test_the_usual_pattern_finds_the_whole_step(glob, expected):
    found = steps_in(expected, glob, None)
    assert {name: found.get(name) for name in expected} == expected
