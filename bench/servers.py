"""Calls to /run_code, beside a new bubblewrap and Python for each, and SandboxFusion's server.

Each program is a canonical solution of HumanEval, with its tests.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx

from bench.peers import in_bubblewrap
from devtools.reference import DATA, HUMANEVAL, read_rows
from devtools.stack import Stack

_IN_FLIGHT = 8

Run = Callable[[str], bool]


def through(server: httpx.Client, program: str) -> bool:
    reply = server.post("/run_code", json={"code": program, "language": "python"}, timeout=60)
    return bool(reply.raise_for_status().json()["status"] == "Success")


def in_a_new_bubblewrap(program: str) -> bool:
    command = [*map(str, in_bubblewrap()), sys.executable, "-I", "-S", "-"]
    return not subprocess.run(command, input=program.encode(), capture_output=True).returncode


def measure(name: str, run: Run, programs: Sequence[str]) -> None:
    def seconds(program: str) -> float:
        started = time.perf_counter()
        assert run(program), f"{name} failed a right program"
        return time.perf_counter() - started

    assert not run("assert False"), f"{name} passed a wrong program"
    with ThreadPoolExecutor(_IN_FLIGHT) as pool:
        list(pool.map(seconds, programs[: 2 * _IN_FLIGHT]))  # This warms it.
        median = statistics.median(map(seconds, programs))
        started = time.perf_counter()
        rate = len(list(pool.map(seconds, [*programs] * 3))) / (time.perf_counter() - started)
    print(
        f"{name:<28} one at a time: a median of {1000 * median:5.1f} ms; "
        f"{_IN_FLIGHT} at a time: {rate:4.0f} a second",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--fusion",
        metavar="SOCKET",
        help="the Unix socket of a SandboxFusion server, which you run inside a sandbox",
    )
    socket = parser.parse_args().fusion
    if not shutil.which("bwrap"):
        sys.exit("Install `bubblewrap`.")
    programs = [
        "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})".format(**task)
        for task in read_rows(HUMANEVAL)
    ]
    with Stack(data=DATA / "benchmarks", sandbox="native") as stack:
        key = stack.proctor("keys", "add", "default", check=True).stdout.strip()
        stack.redis()
        stack.serve()
        stack.worker("--languages", "python")
        with httpx.Client(base_url=stack.url, auth=("", key)) as server:
            measure("proctor, through Redis", partial(through, server), programs)
    measure("a new bubblewrap and Python", in_a_new_bubblewrap, programs)
    if socket:
        transport = httpx.HTTPTransport(uds=socket)
        with httpx.Client(base_url="http://localhost", transport=transport) as server:
            measure("SandboxFusion", partial(through, server), programs)


if __name__ == "__main__":
    main()
