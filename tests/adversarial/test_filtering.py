import json
import random
from collections import Counter
from xml.etree import ElementTree

import pytest

import proctor
from devtools.reference import read_rows, write_rows
from proctor.choice.adversarial.discriminator import Training
from proctor.choice.adversarial.filtering import filter_pool
from proctor.choice.adversarial.questions import Context
from proctor.choice.adversarial.rounds import play_round
from proctor.errors import Conflict, InputError
from tests.adversarial import made_up
from tests.commands import run

pytestmark = pytest.mark.thorough


def filtered(pool, folder, *flags, rounds=3):
    return run("adversarial", "filter", pool, "--out", folder, "--rounds", rounds, *flags)


def files(folder):
    return [(folder / name).read_bytes() for name in ("set.jsonl", "review.csv", "accuracy.svg")]


def test_audit_names_a_planted_tell_before_filtering_and_no_shortcut_after(tmp_path, folder):
    rows = made_up.pool(150)
    unfiltered = write_rows(tmp_path / "easy.jsonl", made_up.unfiltered_set(rows))
    before = json.loads(run("adversarial", "audit", unfiltered, "--json").stdout)
    assert before["shortcuts"] == ["endings alone", "shuffled words", "giveaway n-grams"]
    assert [(one["ngram"], one["marks"]) for one in before["ngrams"]] == [(made_up.TELL, "wrong")]

    result = json.loads(
        filtered(write_rows(tmp_path / "pool.jsonl", rows), folder, "--json", rounds=60).stdout
    )
    assert result["before"]["accuracy"] > 0.5
    assert 0.15 < result["after"]["accuracy"] <= 0.35
    after = run("adversarial", "audit", folder / "set.jsonl", "--fail-on-shortcut")
    assert (after.exit_code, "No shortcut was found" in after.stdout) == (0, True)
    assert (folder / "set.jsonl").read_text().count(
        made_up.TELL
    ) < 0.1 * unfiltered.read_text().count(made_up.TELL)


class ByNumber:
    """An ending's score is the number that it spells."""

    def train(self, questions, seed):
        self.seen = {question.context for question in questions}
        return lambda asked: [list(map(float, question.endings)) for question in asked]


@pytest.mark.parametrize(("easy", "hard_afterwards"), [(25, 2), (14, 1), (13, 0)])
def test_a_round_swaps_less_near_chance_and_only_where_it_did_not_train(easy, hard_afterwards):
    """Of 25 assigned endings, `easy` score below the real one."""
    chance = random.Random(0)
    easy_in_each = [easy // 5 + (n < easy % 5) for n in range(5)]
    contexts = [Context(str(n), str(n), "0", ["-1"] * 10 + ["1"] * 10) for n in range(25)]
    discriminator = ByNumber()
    play_round(contexts, [[0, 1, 2, 3, 4] for _ in contexts], discriminator, random.Random(0))
    held_out = [n for n in range(25) if str(n) not in discriminator.seen]
    assignment = [[0, 1, 2, 3, 4] for _ in contexts]
    for n, count in zip(held_out, easy_in_each, strict=True):
        assignment[n] = [*range(count), *range(10, 15 - count)]

    played = play_round(contexts, assignment, discriminator, chance)
    assert played.two_way_accuracy == easy / 25
    still_easy = [sum(position < 10 for position in assignment[n]) for n in held_out]
    assert still_easy == [count - hard_afterwards for count in easy_in_each]
    assert all(len(set(assigned)) == 5 for assigned in assignment)
    assert all(assignment[int(n)] == [0, 1, 2, 3, 4] for n in discriminator.seen)


def test_one_seed_gives_one_set_in_any_order_and_however_it_is_interrupted(pool, folder, tmp_path):
    filtered(pool, folder, rounds=4)

    def interrupt(done):
        if len(done) == 2:
            raise KeyboardInterrupt

    reordered = write_rows(tmp_path / "reordered.jsonl", reversed(read_rows(pool)))
    with pytest.raises(KeyboardInterrupt):
        filter_pool(
            reordered,
            tmp_path / "again",
            Training(),
            rounds=3,
            seed=0,
            notify=print,
            on_round=interrupt,
        )
    assert "has had 2 of the 3 rounds" in filtered(reordered, tmp_path / "again").stderr
    filtered(reordered, tmp_path / "again", rounds=4)
    assert files(tmp_path / "again") == files(folder)
    filtered(pool, tmp_path / "other", "--seed", 1, rounds=4)
    assert files(tmp_path / "other")[0] != files(folder)[0]


def test_the_set_says_that_it_is_unchecked_and_is_scored_like_hellaswag(pool, folder):
    assert "Nobody has checked" in filtered(pool, folder).stdout
    assert "Nobody has checked" in (folder / "README.md").read_text()
    rows, given = read_rows(folder / "set.jsonl"), {row["id"]: row for row in read_rows(pool)}
    for row in rows:
        wrong = set(row["endings"]) - {given[row["id"]]["ending"]}
        assert (row["endings"][row["label"]], row["checked"]) == (given[row["id"]]["ending"], False)
        assert len(wrong & set(given[row["id"]]["candidates"])) == 3
    assert Counter(row["label"] for row in rows) == {0: 5, 1: 5, 2: 5, 3: 5}
    assert len(ElementTree.parse(folder / "accuracy.svg").findall("{*}circle")) == 3

    run("benchmarks", "add", "hard", folder / "set.jsonl")
    predictions = [{"row": n, "choice": row["label"]} for n, row in enumerate(rows)]
    assert proctor.evaluate(predictions, benchmark="hard").metrics["acc"].value == 1


def test_the_sheet_is_shuffled_unmarked_and_holds_no_formula(pool, folder):
    rows = read_rows(pool)
    rows[0] |= {"context": '=HYPERLINK("x")', "ending": "@SUM(1)"}
    filtered(write_rows(pool, rows), folder)
    sheet = made_up.sheet_rows(folder)
    assert (len(sheet), list(sheet[0])) == (
        120,
        ["code", "question", "context", "ending", "rating"],
    )
    assert {"'@SUM(1)", '\'=HYPERLINK("x")'} <= {cell for row in sheet for cell in row.values()}
    real = {row["ending"] for row in rows}
    assert len({n % 6 for n, row in enumerate(sheet) if row["ending"] in real}) > 3
    assert [row["context"] for row in sheet[6::6]] != [row["context"] for row in rows[1:]]


def test_a_context_with_too_few_different_candidates_is_dropped(pool, folder):
    rows = read_rows(pool)
    fourteen = rows[0]["candidates"][:14]
    rows[0]["candidates"] = [*fourteen, fourteen[0].upper(), rows[0]["ending"]]
    assert "Dropped 1 context" in filtered(write_rows(pool, rows), folder).stderr
    assert len(read_rows(folder / "set.jsonl")) == 19
    with pytest.raises(InputError, match="needs 10 different contexts"):
        filtered(write_rows(pool, rows[:10]), folder)


def test_it_neither_mixes_settings_nor_overwrites_peoples_work(pool, folder, tmp_path):
    filtered(pool, folder)
    with pytest.raises(Conflict, match="another seed: it was 0 and is 1"):
        filtered(pool, folder, "--seed", 1)
    with pytest.raises(Conflict, match="another pool"):
        filtered(write_rows(tmp_path / "less.jsonl", read_rows(pool)[1:]), folder)
    with pytest.raises(Conflict, match="cannot be undone"):
        filtered(pool, folder, rounds=2)

    made_up.made_up_ratings(folder, folder / "review.csv")
    rated = files(folder)
    filtered(pool, folder)
    with pytest.raises(Conflict, match=r"review\.csv has been rated"):
        filtered(pool, folder, rounds=4)
    (folder / "state.json").unlink()
    with pytest.raises(Conflict, match=r"has a set\.jsonl already"):
        filtered(pool, folder)
    assert files(folder) == rated
