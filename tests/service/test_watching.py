"""How often the store is looked at for clients that wait."""

from types import SimpleNamespace

import pytest

from proctor_api.watching import Watcher


@pytest.mark.parametrize(
    ("waits", "pause"),
    [([0], 0.01), ([2], 0.1), ([600], 0.25), ([600, 0], 0.01), ([0] * 50, 0.1), ([0] * 500, 0.25)],
)
def test_the_pause_grows_with_the_shortest_wait_and_with_the_runs(monkeypatch, waits, pause):
    monkeypatch.setattr("proctor_api.watching.time", SimpleNamespace(monotonic=lambda: 1000))
    watcher = Watcher(admin=None)
    watcher._watches = {n: SimpleNamespace(begun=1000 - wait) for n, wait in enumerate(waits)}
    assert watcher._pause() == pytest.approx(pause)
