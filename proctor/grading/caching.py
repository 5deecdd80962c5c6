"""Grading that skips the programs whose verdict is known."""

import hashlib
import time
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from proctor.errors import Unavailable
from proctor.grading.causes import explained
from proctor.grading.grader import NO_CODE, Grader, Prepared
from proctor.harnesses import harness_for
from proctor.model import SEED, GradingConfig, Runtime, Status, Task, Verdict, Work
from proctor.store import cache
from proctor.store.database import Database
from proctor.version import __version__

# These depend on the machine and the moment, so they are found afresh each time.
_NEVER_CACHED = (Status.TIMEOUT, Status.RESOURCE_LIMIT, Status.UNGRADED)


def _harness_digest() -> str:
    """Of all the code that turns a program into jobs, and outcomes into a verdict."""
    package = Path(__file__).parents[1]
    names = ("grading", "harnesses", "languages", "environments", "sandbox", "repositories")
    files = sorted(file for name in names for file in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


# Taken now, since the files may be upgraded under a process that goes on running the old code.
_HARNESS = _harness_digest()


def grade_with_cache(
    db: Database, grader: Grader, work: Sequence[Work], budget: float
) -> dict[int, Verdict]:
    """As `Grader.grade`."""
    task, program = work[0]
    if task.tests.image:  # Each has a runtime of its own, and an empty patch is not worth a pull.
        work = work[:1]
        if not program.code:
            return {0: explained(NO_CODE, task)}
    if not grader.config.cache or (runtime := grader.runner.runtime(task)) is None:
        return _grade(db, grader, work, budget)
    keys = _keys(grader.config, runtime, work)
    known = cache.look_up(db, keys)
    verdicts = {n: known[key] for n, key in enumerate(keys) if key in known}
    unknown = [n for n in range(len(work)) if n not in verdicts]
    fresh = _grade(db, grader, [work[n] for n in unknown], budget) if unknown else {}
    # The image may have been replaced between the look-up and the grading.
    if grader.runner.runtimes <= {runtime}:
        lasting = {
            keys[unknown[n]]: v for n, v in fresh.items() if _lasts(work[unknown[n]].task, v)
        }
        cache.remember(db, lasting)
    if verdicts:
        grader.runner.runtimes.add(runtime)
    return verdicts | {unknown[n]: verdict for n, verdict in fresh.items()}


def _lasts(task: Task, verdict: Verdict) -> bool:
    return verdict.status not in _NEVER_CACHED and not harness_for(task).rest_after(verdict)


def _grade(db: Database, grader: Grader, work: Sequence[Work], budget: float) -> dict[int, Verdict]:
    tasks = {task.digest: task for task, _ in work if harness_for(task).needs_preparing}
    if not tasks:
        return grader.grade(work, budget)
    prepared = _prepared(db, grader, tasks, budget)
    waiting = tasks.keys() - prepared.keys()
    ready = list(takewhile(lambda one: one.task.digest not in waiting, work))
    return grader.grade(ready, budget, prepared)


def _prepared(db: Database, grader: Grader, tasks: dict[str, Task], budget: float) -> Prepared:
    """For the first one or more, by digest. Each is prepared once, even with the cache off."""
    config = grader.config
    first = next(iter(tasks.values()))
    runtime = grader.runner.runtime(first)
    seed = SEED if first.tests.image else config.seed  # A repository's tests are given none.
    fingerprint = runtime and runtime.fingerprint
    shared = ascii((config.team, seed, config.limits.memory_mb, fingerprint, _HARNESS))
    keys = {digest: _key(shared, digest) for digest in tasks}
    kept = cache.look_up(db, list(keys.values()))
    deadline = time.monotonic() + budget
    prepared: dict[str, str | Verdict] = {}
    for digest, key in keys.items():
        if key in kept:
            prepared[digest] = kept[key].message
            continue
        if prepared and time.monotonic() > deadline:
            break
        product = prepared[digest] = grader.prepare(tasks[digest])
        if isinstance(product, str):
            cache.remember(db, {key: Verdict(Status.PASSED, message=product)})
        elif product.is_our_fault:
            raise Unavailable(product.detail)
    return prepared


def _key(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()[:20]


def _keys(config: GradingConfig, runtime: Runtime, work: Sequence[Work]) -> list[bytes]:
    shared = ascii((config, runtime.fingerprint, __version__, _HARNESS))
    start = _key(shared)
    keys = []
    for task, (code, follows_prompt, _, fallback) in work:
        text = f"{task.digest} {follows_prompt} {fallback is None} {len(code)} {code}{fallback}"
        keys.append(hashlib.sha256(start + text.encode("utf-8", "surrogatepass")).digest()[:20])
    return keys
