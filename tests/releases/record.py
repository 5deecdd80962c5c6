"""Records a release's interface and a store that it wrote: `python -m tests.releases.record`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import proctor
from devtools.stack import Stack
from tests.releases.interface import interface
from tests.releases.task_sets import BODIES, TASK_SETS

FOLDER = Path(__file__).parent
PINNED_SERIES = "pinned"


def finish_runs(client):
    for name, (tasks, samples, options) in TASK_SETS.items():
        client.add_benchmark(name, tasks)
        client.evaluate(samples, benchmark=name, name=name, series=name, **options or {})
    client.evaluate([{"row": 0, "loglikelihoods": [-4, -3, -2, -1]}], benchmark="hellaswag")
    steps = [
        client.evaluate(BODIES[step:], benchmark="check", series=PINNED_SERIES, labels={"step": str(step)})
        for step in range(3)
    ]  # fmt: skip
    client.pin(PINNED_SERIES, steps[0].id)


def leave_runs_unfinished(client):
    """With no worker, so that a later release has to grade every kind of stored task."""
    for name, (_, samples, options) in TASK_SETS.items():
        if "completion" in samples[0]:
            client.cancel(
                client.submit(samples[:1], benchmark=name, cache=False, **options or {}).id
            )


def write_json(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    folder = FOLDER / proctor.__version__
    folder.mkdir()
    with Stack(offline=True, sandbox="native") as stack:
        server = stack.serve()
        (folder / "interface.txt").write_text("\n".join(interface(stack.url)) + "\n")
        with proctor.Client(stack.url) as client:
            finish_runs(client)
        server.stop()

        stack.redis()
        server = stack.serve()
        with proctor.Client(stack.url) as client:
            leave_runs_unfinished(client)
            runs = [
                {"report": run.to_dict(), "results": list(client.results(run.id))}
                for run in client.runs()
            ]
            write_json(folder / "runs.json", runs)
            write_json(folder / "series.json", client.series(PINNED_SERIES).model_dump(mode="json"))
        server.stop()
        with closing(sqlite3.connect(stack.settings["home"] / "store.db")) as connection:
            (folder / "store.sql").write_text("\n".join(connection.iterdump()) + "\n")
