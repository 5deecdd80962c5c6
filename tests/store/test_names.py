"""A run is found by its id, the start of its id, its name, or SERIES@STEP, on both databases."""

import pytest

from proctor.errors import Conflict, NotFound
from proctor.history.finding import run_named
from proctor.store import lifecycle, teams
from tests.store.conftest import store_run


def stored(db, **options):
    return store_run(db, count=1, **options).public_id


def found(db, name, team=1, **options):
    return run_named(db, team, name, **options).public_id


def test_each_way_of_naming_finds_the_run(db):
    names = ["org/7b", "ORG/7B", "org/7_", "100%", 'a "b" \\ \0 \ud800 é']
    ids = [stored(db, name=name) for name in names]
    stored(db, labels={"name": "org/7b"})
    assert [found(db, name) for name in names] == ids
    assert found(db, ids[0]) == found(db, ids[0][:11]) == ids[0]

    steps = {step: stored(db, series="a@b", labels={"step": step}) for step in ("1.1k", "last")}
    assert found(db, "a@b@1.1k") == found(db, "a@b@1100") == steps["1.1k"]
    assert found(db, "a@b@last") == steps["last"]
    with pytest.raises(NotFound, match=r"no run at step '5'. Its steps are 'last', '1.1k'"):
        found(db, "a@b@5")
    for name in ("", "%", "org", "@", "x" * 100_000, ids[0][:3]):
        with pytest.raises(NotFound, match="There is no run"):
            found(db, name)


def test_a_name_that_fits_several_runs_lists_them(db):
    first = stored(db)
    second = stored(db, name=first[:11])
    with pytest.raises(Conflict, match="fits 2 runs") as error:
        found(db, first[:11])
    assert [line.split()[0] for line in error.value.problems[1:]] == [second, first]

    stored(db, name=first)
    assert found(db, first) == first

    many = [stored(db, name="same") for _ in range(12)]
    with pytest.raises(Conflict, match="more than 10") as error:
        found(db, "same")
    assert [line.split()[0] for line in error.value.problems[1:]] == many[:1:-1]


def test_a_name_is_found_behind_many_runs_that_only_mention_it(db):
    named = store_run(db, count=1, name="x")
    for _ in range(21):
        stored(db, labels={"name": "x"})
    assert found(db, "x") == named.public_id
    lifecycle.delete(db, named.id)
    with pytest.raises(NotFound):
        found(db, "x")


def test_names_never_reach_another_teams_runs(db):
    teams.add_team(db, "bo", weight=1)
    bo = teams.team_named(db, "bo").id
    alike = {"name": "shared", "series": "s", "labels": {"step": 1}}
    theirs = stored(db, team=bo, **alike)
    for name in (theirs, theirs[:11], "shared", "s@1"):
        with pytest.raises(NotFound, match="There is no run"):
            found(db, name)
    ours = stored(db, **alike)
    for name in ("shared", "s@1"):
        assert [found(db, name), found(db, name, bo)] == [ours, theirs]
        assert found(db, name, ids_of_every_team=True) == ours
    assert found(db, theirs[:11], ids_of_every_team=True) == theirs
