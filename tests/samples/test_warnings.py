import pytest

import proctor
from tests.support import ADD, RIGHT, WRONG, distinct, samples

TWO_TASKS = [ADD, ADD | {"task_id": "Own/1"}]
FENCED = "```python\ndef add(a, b):\n    return a + b\n```"


def test_a_sound_run_has_no_warnings():
    rows = samples(*distinct(RIGHT, 10), *distinct(WRONG, 10), "    return (", "return 1")
    assert proctor.evaluate(rows, problems=[ADD]).warnings == []


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        (samples(RIGHT), {"problems": TWO_TASKS}, "missing for 1 of 2 tasks (Own/1)"),
        (samples(RIGHT), {"problems": TWO_TASKS}, "as failures, the score is pass@1 0.5000"),
        (
            samples(RIGHT, WRONG) + samples(RIGHT, task_id="Own/1"),
            {"problems": TWO_TASKS},
            "uneven: Own/1 has 1 and Own/0 has 2",
        ),
        (samples(RIGHT, None), {}, "null in 1 sample"),
        (
            [{"doc": ADD, "resps": [[""]], "filtered_resps": [[ADD["prompt"]]]}],
            {},
            "only the task's prompt in 1 sample",
        ),
        (samples(RIGHT, RIGHT), {"k": 2}, "identical"),
        (samples("    )", "    ]", RIGHT), {}, "Most samples do not compile"),
        (samples(RIGHT.strip(), RIGHT), {}, "lost its indentation"),
        (samples(RIGHT + "\ndef other(x", RIGHT), {}, "--extract base"),
        (samples(FENCED, RIGHT), {"extract": "none"}, "--extract auto"),
        (samples(FENCED[:-7], RIGHT), {}, "cut off"),
        (samples("<think>Let me see", RIGHT), {}, "cut off"),
        (
            [{"task_id": "Own/0", "completion": "    x = (", "finish_reason": "length"}],
            {},
            "cut off",
        ),
        (
            [{"task_id": "Own/0", "outputs": ["    retu"], "stop_reason": ["max_tokens"]}],
            {},
            "cut off",
        ),
        (samples(RIGHT + "import sympy"), {}, "lacks failed 1 sample: 'sympy'"),
    ],
)
def test_a_broken_pipeline_is_pointed_out(rows, options, said):
    report = proctor.evaluate(rows, **{"problems": [ADD], **options})
    assert said in " ".join(report.warnings)


def test_expect_samples_refuses_a_dead_shard():
    with pytest.raises(proctor.InputError, match="should have 2 samples, but Own/1 has 0"):
        proctor.evaluate(samples(RIGHT, WRONG), problems=TWO_TASKS, expect_samples=2)
