import csv
import json
import math
from contextlib import closing

import pytest

import proctor
from devtools.reference import read_rows, write_rows
from proctor.benchmarks import choice_sets
from proctor.choice.predictions import read_answer
from proctor.choice.question_text import text_in
from proctor.files.source import open_path
from proctor.service.local import Local
from proctor.settings import Settings
from tests.support import lines, source

LABELS = [question.label for question in choice_sets.hellaswag().questions]
METRICS = ("acc", "acc_norm", "acc_bytes")


def scored(tmp_path, given, **options):
    if isinstance(given, str):
        (tmp_path / "file").write_text(given)
        given = tmp_path / "file"
    report = proctor.evaluate(given, out=tmp_path / "out", **options)
    return report, read_rows(tmp_path / "out")


def favouring(label, good=-1.0, bad=-500.0):
    return [good if ending == label else bad for ending in range(4)]


def test_an_lm_eval_log_gets_its_own_figures_row_by_row(reference_data, tmp_path):
    log = reference_data / "samples" / "distilgpt2-hellaswag-lm-eval.jsonl"
    report, rows = scored(tmp_path, log)
    assert [[row[name] for name in METRICS] for row in rows] == [
        [row[name] for name in METRICS] for row in read_rows(log)
    ]
    assert report.metrics["acc"].stderr == pytest.approx(math.sqrt(0.365 * 0.635 / 199))


def test_numbers_alone_get_lm_evals_figures_row_by_row(reference_data, tmp_path):
    _, rows = scored(tmp_path, reference_data / "samples" / "distilgpt2-hellaswag-rows.jsonl")
    with (reference_data / "expected" / "distilgpt2-hellaswag-rows.csv").open() as file:
        expected = [list(map(int, row)) for row in list(csv.reader(file))[1:]]
    assert [[row[name] for name in ("row", *METRICS)] for row in rows] == expected


def test_the_key_is_rebuilt_from_the_splits_own_rows(reference_data, tmp_path):
    log = read_rows(reference_data / "samples" / "distilgpt2-hellaswag-lm-eval.jsonl")
    source = open_path(write_rows(tmp_path / "val.jsonl", (row["doc"] for row in log)))
    with closing(source.file):
        rebuilt = choice_sets.hellaswag_key_csv(source).splitlines()
    shipped = choice_sets.Path(choice_sets.__file__).with_name("hellaswag-key.csv")
    assert rebuilt == shipped.read_text().splitlines()[:201]


def test_the_whole_split_has_its_slices_and_no_warning(tmp_path):
    report, _ = scored(
        tmp_path, [{"row": n, "loglikelihoods": favouring(label)} for n, label in enumerate(LABELS)]
    )
    sizes = {name: part.tasks.total for name, part in report.slices.items()}
    assert sizes == {"activitynet": 3243, "indomain": 5001, "wikihow": 6799, "zeroshot": 5041}
    assert (report.complete, report.warnings, report.metrics["acc"].value) == (True, [], 1)
    assert report.baselines == {"chance": 0.25, "human": 0.956}


def test_each_metric_divides_by_its_own_length(tmp_path):
    # Row 0 has endings of 37, 27, 26 and 36 characters, and its label is 3.
    row = {"row": 0, "loglikelihoods": [-math.inf, -30, -29, -36], "token_counts": [1, 9, 9, 2]}
    report, _ = scored(tmp_path, [row])
    values = {name: metric.value for name, metric in report.metrics.items()}
    assert values == {"acc": 0, "acc_norm": 1, "acc_bytes": 1, "acc_tokens": 0}
    assert scored(tmp_path, [{"row": 0, "loglikelihoods": [-9, -1, -9, -1]}])[1][0]["chosen"] == 1


@pytest.mark.parametrize(
    "given",
    [
        lines({"row": n, "choice": choice} for n, choice in enumerate([3, "D", "a"])),
        json.dumps(
            {
                "predictions": [
                    {"doc_id": n, "response": text}
                    for n, text in enumerate(["(d)", "The answer is D.", "A"])
                ]
            }
        ),
        "annot_id,ending0,ending1,ending2,ending3\nval-0,0,0,.1,.9\nval-1,0,0,0,1\nval-2,1,0,0,0\n",
        "annot_id;ending0;ending1;ending2;ending3\nval-0;0;0;0,1;0,9\nval-1;0;0;0;1\nval-2;1;0;0;0\n",
    ],
)
def test_every_shape_of_choice_gives_acc_alone(tmp_path, given):
    report, rows = scored(tmp_path, given)
    assert (list(report.metrics), [row["passed"] for row in rows]) == (["acc"], [True, True, False])


@pytest.mark.parametrize(
    "text",
    [
        *(
            "B",
            " b ",
            "(b)",
            "B.",
            "**B**",
            "B) he falls",
            "Option B",
            "1",
            "\\boxed{B}",
            "B\n\nBecause",
        ),
        *("The answer is B.", "the correct answer is (b)", "Answer: **B**", "Final answer: b"),
        *("<think>Is the answer A?</think>B", "A man would. So the answer is B", "B is correct."),
        *("The most plausible continuation is B.", "Option B: he runs", "B, because it fits"),
        *("I would choose B.", '{"answer": "B"}', "The answer is B and I am sure"),
        "Answer: B. Another ending is C, but it fits less.",
        "The answer is B because the ending is 2 steps away",
        "The answer is 1 out of the four.",
        "**B**\n\n- A: no\n- B: yes",
        "A. he sits\nB. he runs\nC. he flies\nSo B.",
        "The answer is A. No, wait: the answer is B.",
    ],
)
def test_a_generated_answer_is_read(text):
    assert read_answer(text) == 1


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I don't know.",
        "A man is on a roof.",
        "The answer is a guess",
        "The answer is A or B",
        "A. he sits\nB. he runs",
        "A, B or C",
        "The ending is 2 steps away",
    ],
)
def test_an_answer_that_names_no_one_ending_is_not_guessed(text):
    assert read_answer(text) is None


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (lambda n, label: {"choice": "no idea" if n < 7 else label}, "7 answers could not be read"),
        (lambda n, label: {"choice": label if n % 2 else 2}, "Position 2 was chosen far too often"),
        (lambda n, label: {"choice": label}, "200 of the 10,042 rows"),
    ],
)
def test_a_silent_mistake_is_pointed_out(row, said):
    report = proctor.evaluate({"row": n, **row(n, label)} for n, label in enumerate(LABELS[:200]))
    assert said in " ".join(report.warnings)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (lambda label: {"loglikelihoods": favouring(label, 1, 9)}, "all positive"),
        (lambda label: {"choice": label + 1}, "numbered from 1"),
        (lambda _: {"filtered_resps": [["-1", "False"]] * 4, "target": "0"}, "disagree with the key"),
    ],
)  # fmt: skip
def test_a_mistake_that_would_give_a_wrong_score_is_refused(row, said):
    with pytest.raises(proctor.InputError, match=said):
        proctor.evaluate({"row": n, **row(label)} for n, label in enumerate(LABELS[:200]))


def test_a_model_that_shuns_the_first_ending_and_once_names_a_fifth_is_scored():
    report = proctor.evaluate({"row": n, "choice": "B" if n else "E"} for n in range(200))
    assert report.samples.passed == LABELS[1:200].count(1)


@pytest.mark.parametrize(("right", "wrong"), [(0.7, 0.1), (-2.0, -2.5)])
def test_probabilities_and_means_are_not_divided_by_length(right, wrong):
    rows = [
        {"row": n, "scores": [right if ending == label else wrong for ending in range(4)]}
        for n, label in enumerate(LABELS[:200])
    ]
    assert {name: one.value for name, one in proctor.evaluate(rows).metrics.items()} == {"acc": 1}


@pytest.mark.parametrize("form", [list, str])
def test_a_named_field_may_hold_the_scores(form):
    rows = [{"row": n, "logliks": form(favouring(label))} for n, label in enumerate(LABELS[:9])]
    assert proctor.evaluate(rows, field="logliks").metrics["acc_norm"].value == 1


@pytest.mark.parametrize("document", [LABELS, {"predictions": LABELS}], ids=["bare", "named"])
def test_a_whole_set_may_be_a_list_of_choices(tmp_path, document):
    assert scored(tmp_path, json.dumps(document))[0].metrics["acc"].value == 1


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"row": 0, "choice": 1}, "row 0 is there twice"),
        ({"row": 10042, "choice": 1}, "no row 10042"),
        ({"row": -1, "choice": 1}, "no row -1"),
        ({"row": 1, "loglikelihoods": [-1, -2, -3]}, "3 scores"),
        ({"row": 1, "loglikelihoods": [-1, -2, -3, math.nan]}, "NaN"),
        ({"row": 1, "loglikelihoods": [-1, -2, -3, None]}, "should be numbers"),
        ({"row": 1, "answer": 1, "model_answer": 2}, "answer or model_answer"),
        ({"ind": 24, "choice": 1}, "`ind`, which is not unique"),
        ({"annot_id": "test-1", "choice": 1}, "labels are not public"),
    ],
)
def test_bad_predictions_are_refused_with_their_line(second, said):
    with pytest.raises(proctor.InputError, match=f"line 2: .*{said}"):
        proctor.evaluate([{"row": 0, "choice": 1}, second])


@pytest.mark.parametrize(
    ("content", "mapping"),
    [
        (",startphrase,ending0,ending1,ending2,label\n0,s,a,bbbb,c,1\n1,s,a,b,c,0\n", {}),
        (
            lines(
                {"activity_label": "x", "endings": ["a [step]", "bbbb", "c"], "label": n}
                for n in "10"
            ),
            {},
        ),
        (
            lines({"x": "a", "y": "bbbb", "z": "c", "gold": n} for n in "BA"),
            {"endings": "x,y,z", "label": "gold"},
        ),
    ],
)
def test_a_registered_set_is_scored_by_the_same_code(tmp_path, content, mapping):
    (tmp_path / "set").write_text(content)
    with Local(Settings.load()) as local:
        local.add_benchmark("mine", tmp_path / "set", mapping=mapping)
        rows = [
            {"row": 0, "loglikelihoods": [-2, -3, -2]},
            {"row": 1, "loglikelihoods": [-1, -9, -9]},
        ]
        report = local.evaluate(rows, benchmark="mine")
    assert (report.metrics["acc"].value, report.metrics["acc_norm"].value) == (0.5, 1)
    assert report.baselines == {"chance": pytest.approx(1 / 3)}


def test_a_spreadsheets_spaces_and_numbers_change_no_question():
    plain = "ending0,ending1,label\nab,cde,1\n"
    saved = "ending0, ending1, label\nab, cde, 1.00E+00\n"
    first, second = (choice_sets.read_choice_set("own", source(t), {}) for t in (plain, saved))
    assert first.questions == second.questions


def test_an_lm_eval_log_of_another_task_is_refused():
    doc = {"question": "Which of these is a noble gas?", "choices": list("abcd"), "answer": 3}
    row = {"doc_id": 0, "doc": doc, "filtered_resps": [[str(n), "False"] for n in favouring(3)]}
    with pytest.raises(proctor.InputError, match=r"not of hellaswag.*'question'"):
        proctor.evaluate([row], benchmark="hellaswag")


def test_a_whole_set_may_be_a_table_with_no_row_column(tmp_path):
    body = "".join(",".join(map(str, favouring(label))) + "\n" for label in LABELS)
    assert scored(tmp_path, "ll_0,ll_1,ll_2,ll_3\n" + body)[0].metrics["acc"].value == 1


def test_real_sums_are_not_taken_for_means(reference_data):
    report = proctor.evaluate(reference_data / "samples" / "distilgpt2-hellaswag-rows.jsonl")
    assert "per token" not in " ".join(report.warnings)


def test_a_logs_wrong_answers_come_with_their_text_and_slices(reference_data, tmp_path):
    log = reference_data / "samples" / "distilgpt2-hellaswag-lm-eval.jsonl"
    _, rows = scored(tmp_path, log)
    for row, doc in zip(rows, (one["doc"] for one in read_rows(log)), strict=True):
        assert (row["context"], row["right_choice"]) == (doc["query"], doc["gold"])
        assert row["chosen_ending"] == doc["choices"][row["chosen"]].strip()
        assert row["right_ending"] == doc["choices"][doc["gold"]].strip()
        assert row["slices"] == [doc["split_type"], doc["source_id"].partition("~")[0]]
    assert scored(tmp_path, rows)[0].metrics["acc"].value == 0.365


@pytest.mark.parametrize(
    "row",
    [
        {"ctx": "Why?", "endings": ["so", "no"]},
        {"doc": {"question": "Why?", "choices": {"text": ["so", "no"], "label": ["A", "B"]}}},
        {"doc": {"startphrase": "Why?", "ending0": "so", "ending1": "no"}},
        {"doc": {"query": 7, "choices": ["one"]}, "arguments": [["Why?", " so"], ["Why?", " no"]]},
        {"arguments": {end: {"arg_0": "Why?", "arg_1": f" {end}"} for end in ("so", "no")}},
    ],
)
def test_a_questions_text_is_found_in_each_layout(row):
    assert text_in(row, 2) == ("Why?", ["so", "no"])
