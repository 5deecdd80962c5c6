import json

import pytest

from devtools.reference import write_rows
from proctor.errors import InputError
from tests.adversarial import made_up
from tests.commands import run

pytestmark = pytest.mark.thorough


@pytest.fixture
def fair():
    return made_up.unfiltered_set(made_up.pool(80, share_with_tell=0, candidates=3))


@pytest.fixture
def audit(tmp_path):
    def audit(rows, *flags):
        done = run(
            "adversarial",
            "audit",
            write_rows(tmp_path / "set.jsonl", rows),
            "--json",
            "--fail-on-shortcut",
            *flags,
        )
        result = json.loads(done.stdout)
        assert done.exit_code == bool(result["shortcuts"])
        return result

    return audit


def test_a_fair_set_has_no_shortcut_and_each_check_an_interval(audit, fair):
    result = audit(fair)
    assert result["shortcuts"] == []
    assert [one["ci95"][0] < one["accuracy"] < one["ci95"][1] for one in result["checks"]] == [
        True
    ] * 5


def test_a_label_that_favours_one_position_is_the_only_shortcut(audit, fair):
    assert audit([row | {"label": 2} for row in fair])["shortcuts"] == ["position 2"]


@pytest.mark.parametrize(("pick", "name"), [(max, "longest ending"), (min, "shortest ending")])
def test_length(audit, fair, pick, name):
    rows = [row | {"label": row["endings"].index(pick(row["endings"], key=len))} for row in fair]
    assert name in audit(rows)["shortcuts"]


def test_a_tell_in_the_order_of_words_does_not_survive_shuffling(audit, fair):
    for row in fair:
        row["endings"] = [
            f"{one} {'up and' if n == row['label'] else 'and up'} {one}"
            for n, one in enumerate(row["endings"])
        ]
    result = audit(fair)
    assert result["shortcuts"] == ["endings alone", "giveaway n-grams"]
    assert {("up and", "right"), ("and up", "wrong")} <= {
        (one["ngram"], one["marks"]) for one in result["ngrams"]
    }


def test_other_field_names_and_numbers_of_endings(audit, fair):
    rows = [
        {"q": row["ctx"], "options": row["endings"][:2], "gold": "AB"[n % 2]}
        for n, row in enumerate(fair)
    ]
    result = audit(rows, "--map", "context=q", "--map", "endings=options", "--map", "label=gold")
    assert {one["chance"] for one in result["checks"]} == {0.5}
    with pytest.raises(InputError, match="at least 10 different"):
        audit(fair[:9] * 2)
