"""Records a small store in today's format, and what it holds, for every later release to open."""

import json
import sqlite3
import tempfile
from contextlib import closing

from proctor.service.admin import Admin
from proctor.service.local import Local
from proctor.settings import Settings
from proctor.store.opening import FORMAT
from tests.store.conftest import store_run
from tests.store.test_formats import STORED
from tests.support import ADD, DOUBLE, RIGHT, WRONG, samples

with tempfile.TemporaryDirectory() as home, Local(Settings.load(home=home)) as local:
    Admin(local.db).add_team("vision", weight=2, quota=1000)
    Admin(local.db).add_key("vision")
    rows = samples(RIGHT, RIGHT, WRONG, None, f"```python\n{RIGHT}```", "nul \0, lone \ud83d")
    local.evaluate(rows, problems=[ADD], name="graded", series="nightly", labels={"step": "1"})
    local.evaluate([{"row": 0, "loglikelihoods": [-4, -3, -2, -1]}, {"row": 1, "choice": "B"}])
    local.evaluate(samples("print(0)", task_id=DOUBLE["task_id"]), problems=[DOUBLE])
    local.add_benchmark("own", [ADD])
    local.cancel(store_run(local.db, count=2).public_id)
    held = [
        {"report": one.to_dict(), "results": list(local.results(one.id))} for one in local.runs()
    ]
    STORED.mkdir(exist_ok=True)
    (STORED / f"{FORMAT}.json").write_text(json.dumps(held, indent=1) + "\n")
    with closing(sqlite3.connect(local.db.name)) as connection:
        (STORED / f"{FORMAT}.sql").write_text("\n".join(connection.iterdump()) + "\n")
