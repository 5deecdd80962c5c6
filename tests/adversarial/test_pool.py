import csv
import itertools

import pytest

from devtools.model_server import completion, model_server, refusal
from devtools.reference import read_rows, write_rows
from proctor.choice.adversarial.endings import EndingForm
from proctor.choice.adversarial.questions import Context, read_contexts
from proctor.errors import Conflict, InputError
from tests.commands import run

CONTEXTS = [
    {"id": f"c{n}", "context": f"Man {n} sits. He", "ending": "stands up."} for n in range(3)
]


@pytest.mark.parametrize(
    ("real", "text", "ran_out", "ending"),
    [
        ("stands up.", " naps. Then he", True, "naps."),
        ("stands up.", " naps  for 1.5 hours\nand", True, "naps for 1.5 hours."),
        ("stands up.", ' says "no!" and', False, 'says "no!"'),
        ("stands up.", " naps and then", True, None),
        ("stands up.", "'s asleep.", False, None),
        ("stands up.", " ...", False, None),
        ("stands up.", "", False, None),
        (", tired, sits.", " naps.", False, ", naps."),
        (", tired, sits.", ", too, naps.", False, ", too, naps."),
        ("stands up", " naps. Then", True, "naps"),
        ("Stand. Go.", "\nSit. Nap. Dream.", False, "Sit. Nap."),
        ("立つ。", "寝る。それから", True, "寝る。"),
    ],
)
def test_an_ending_gets_the_form_of_the_real_one(real, text, ran_out, ending):
    assert EndingForm(real).ending_in(text, ran_out_of_tokens=ran_out) == ending


def test_a_served_pool_has_distinct_wrong_endings_and_goes_on_after_a_failure(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    contexts, pool = write_rows(tmp_path / "contexts.jsonl", CONTEXTS), tmp_path / "out.jsonl"
    texts = [" Stands up!", " naps. And", " naps.", " eats.", " runs.", " reads."]
    replies = {row["context"]: itertools.cycle(texts) for row in CONTEXTS}

    def generate(failing=None):
        def answer(asked):
            prompt = asked.body["prompt"]
            return refusal(400) if prompt == failing else completion(next(replies[prompt]))

        with model_server(answer) as url:
            return run(
                "adversarial",
                "generate",
                contexts,
                "--model",
                "m",
                "--base-url",
                url,
                "--n",
                4,
                "--out",
                pool,
            )

    done = generate(failing="Man 1 sits. He")
    assert (done.exit_code, len(read_rows(pool))) == (3, 2)
    assert "Requests failed for c1" in done.stderr
    assert generate().exit_code == 0
    assert sorted((row["id"], row["candidates"]) for row in read_rows(pool)) == [
        (name, ["naps.", "eats.", "runs.", "reads."]) for name in ("c0", "c1", "c2")
    ]
    write_rows(contexts, [CONTEXTS[0] | {"context": "Another. He"}, *CONTEXTS[1:]])
    with pytest.raises(Conflict, match="whose text has changed"):
        generate()


def test_a_set_serves_as_contexts_and_a_table_as_a_pool(tmp_path):
    given = write_rows(
        tmp_path / "set.jsonl", [{"ctx": "He", "endings": ["naps.", "eats."], "label": 1}]
    )
    assert read_contexts(given, print) == [Context("0", "He", "eats.")]
    with (tmp_path / "pool.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["ID", "Context", "Ending", "Candidates"], [7, "He", "eats.", ["a, b.", "it's"]]]
        )
    found = read_contexts(tmp_path / "pool.csv", print, with_candidates=True)
    assert found == [Context("7", "He", "eats.", ["a, b.", "it's"])]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (CONTEXTS[0], "the id 'c0' is there twice"),
        ({"id": "x", "context": "He"}, "it has no ending"),
        ({"id": "x", "context": " ", "ending": "naps."}, "it has no context"),
    ],
)
def test_a_bad_context_is_named_by_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"line 2: {cause}"):
        read_contexts(write_rows(tmp_path / "contexts.jsonl", [CONTEXTS[0], row]), print)
