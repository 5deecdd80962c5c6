"""`make test-encoder`: a small transformer as the discriminator."""

import json

import pytest

from devtools.reference import write_rows
from tests.adversarial import made_up
from tests.commands import run

pytestmark = [pytest.mark.slow, pytest.mark.torch, pytest.mark.timeout(3600)]

ENCODER = (
    "--discriminator",
    "sentence-transformers/all-MiniLM-L6-v2",
    "--epochs",
    1,
    "--learning-rate",
    2e-4,
)


def test_an_encoder_learns_a_tell_and_its_rounds_take_it_out(tmp_path, folder):
    pool = write_rows(tmp_path / "pool.jsonl", made_up.pool(80, share_with_tell=0.8, candidates=20))
    done = run("adversarial", "filter", pool, "--out", folder, "--rounds", 4, "--json", *ENCODER)
    print(done.stdout)
    assert min(json.loads(done.stdout)["accuracy_by_round"][:2]) > 0.4
    # One round, twice: a seed gives one set, and the further rounds took out more.
    sets = []
    for name in ("one", "again"):
        run("adversarial", "filter", pool, "--out", tmp_path / name, "--rounds", 1, *ENCODER)
        sets.append((tmp_path / name / "set.jsonl").read_text())
    assert sets[0] == sets[1]
    tells = [text.count(made_up.TELL) for text in (sets[0], (folder / "set.jsonl").read_text())]
    print("Endings with the tell, after one round and after four:", tells)
    assert tells[1] < 0.85 * tells[0]
