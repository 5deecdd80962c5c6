"""Every rating here is made-up."""

import json

import pytest

from devtools.reference import read_rows
from proctor.choice.adversarial.folder import Folder
from proctor.choice.adversarial.ratings import agreement_on
from proctor.errors import InputError
from tests.adversarial.made_up import made_up_ratings
from tests.commands import run


@pytest.fixture
def items(pool, folder):
    run("adversarial", "filter", pool, "--out", folder, "--rounds", 1)
    return Folder(folder).read_state().items


def finish(folder, *sheets):
    result = json.loads(run("adversarial", "finish", folder, "--json", "--ratings", *sheets).stdout)
    return result, {row["id"]: row for row in read_rows(folder / "set.jsonl")}


def test_endings_are_replaced_and_questions_dropped_by_the_ratings(items, folder, tmp_path):
    replaced, disliked, outdone, used_up, unrated, *_ = items
    exceptions = {replaced.wrong[0]: "likely", replaced.wrong[2]: "G", disliked.ending: "unlikely"}
    exceptions |= {outdone.wrong[4]: " Best ", **dict.fromkeys(used_up.wrong[:3], "gibberish")}
    exceptions |= dict.fromkeys([unrated.ending, *unrated.wrong], "")
    result, rows = finish(folder, made_up_ratings(folder, tmp_path / "a.csv", exceptions))

    assert {item.id for item in items} - rows.keys() == {disliked.id, outdone.id, used_up.id}
    assert set(rows[replaced.id]["endings"]) == {
        replaced.ending,
        replaced.wrong[1],
        *replaced.wrong[3:],
    }
    assert all(
        rows[one.id]["endings"][rows[one.id]["label"]] == one.ending
        for one in items
        if one.id in rows
    )
    assert [name for name, row in rows.items() if not row["checked"]] == [unrated.id]
    assert result == {
        "sheets": 1,
        "kept": 17,
        "unchecked": 1,
        "replaced": 2,
        "dropped_real_not_preferred": 2,
        "dropped_too_few_wrong": 1,
        "agreement": None,
    }
    assert "Nobody has checked" not in (folder / "README.md").read_text()


def test_sheets_are_read_as_spreadsheets_save_them_and_the_majority_decides(
    items, folder, tmp_path
):
    first = items[0]
    dissenting = made_up_ratings(
        folder, tmp_path / "a.csv", {first.ending: "unlikely"}, "cp1252", delimiter=";"
    )
    second = made_up_ratings(folder, tmp_path / "b.txt", None, "utf-16", delimiter="\t")
    third = made_up_ratings(folder, tmp_path / "c.csv", {first.ending: "best"}, "utf-8-sig")
    result, rows = finish(folder, dissenting, second)
    assert first.id not in rows
    assert result["agreement"]["share"] == pytest.approx(119 / 120)
    assert first.id in finish(folder, dissenting, second, "--ratings", third)[1]


def test_a_bad_sheet_changes_nothing(items, folder, tmp_path):
    before = (folder / "set.jsonl").read_bytes()
    good = made_up_ratings(folder, tmp_path / "good.csv")
    (tmp_path / "foreign.csv").write_text("code,rating\nr00,likely\n")
    for sheets, cause in [
        (
            [made_up_ratings(folder, tmp_path / "a.csv", {items[0].ending: "so-so"})],
            r"line \d+: the rating 'so-so'",
        ),
        (
            [made_up_ratings(folder, tmp_path / "b.csv", {one.ending: "u" for one in items})],
            "drop every question",
        ),
        ([tmp_path / "foreign.csv"], "Is the sheet of another folder"),
        ([folder / "review.csv"], "has no ratings"),
        ([good, good], "given twice"),
    ]:
        with pytest.raises(InputError, match=cause):
            finish(folder, *sheets)
    assert (folder / "set.jsonl").read_bytes() == before


def test_alpha_is_krippendorffs():
    """By hand: 2 of 6 pairs in the rated units differ, and 18 of 30 among all six ratings."""
    found = agreement_on(["aa", "bb", "ab", "a"])
    assert (found.endings, found.alpha) == (3, pytest.approx(1 - (2 / 6) / (18 / 30)))
    assert agreement_on(["aaa", "bb"]).alpha == 1
    assert agreement_on(["aa", "aa"]).alpha is None
