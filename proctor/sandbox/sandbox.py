"""One warm supervisor, on any back end."""

import hashlib
import json
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from proctor.errors import Unavailable
from proctor.model import SEED, Runtime
from proctor.sandbox.backend import GUEST_HASH, Backend, boot_frame
from proctor.sandbox.environment import Environment
from proctor.sandbox.guest import wire
from proctor.sandbox.jobs import (
    CommandJob,
    Ending,
    Finding,
    Job,
    Outcome,
    SandboxDied,
    StandardJob,
    WholeProgramJob,
    decode_outcomes,
    encode_batch,
    longest_seconds,
    size_of,
)
from proctor.sandbox.precompiling import Precompiler

# A sample that gets no CPU is given up on after 60 s and 40 times its limit, as our fault.
BACKSTOP = (60.0, 40.0)
_START_SECONDS = 120.0
_MAX_BATCH_CHARS = 4 << 20
# Proving Python's libraries costs as much as the rest of a boot, so a back end's proof is kept.
_RUNTIME_PROOF_SECONDS = 60.0
_runtime_proven_until: WeakKeyDictionary[Backend, float] = WeakKeyDictionary()

_BLOCKED_TO_ALL = """
import _socket, os
def refused(action):
    try:
        action()
    except OSError:
        return True
assert refused(lambda: open(f"/proc/{os.getppid()}/environ")), "it can read its supervisor"
assert refused(lambda: open("../canary", "w")), "it can write outside its scratch folder"
"""
_PYTEST_WORKS = """
import pytest
for name, text in (("pytest.ini", "[pytest]"), ("test_one.py", "def test_one(): assert 1 < 2")):
    with open(name, "w") as file:
        file.write(text)
unused = ["-pno:cacheprovider", "-pno:faulthandler", "--noconftest"]
status = pytest.main(["-q", "--capture=sys", *unused])
assert status == 0, f"pytest fails in it, with {status!r}"
"""
_NO_SOCKET = """
assert refused(_socket.socket), "it can open a socket"
"""
_NO_ROUTE = """
assert len(open("/proc/net/route").readlines()) < 2, "it has a route to a network"
"""
_BLOCKED_TO_PYTHON = """
assert refused(lambda: os.fork() or os._exit(0)), "it can start a process"
assert refused(lambda: os.kill(os.getppid(), 0)), "it can signal its supervisor"
"""


def _proofs(environment: Environment) -> list[tuple[Job, Finding]]:
    """A known pass, a known failure and blocked actions, each with the finding that it must get."""
    if environment.known_pass is None:
        blocked = _NO_ROUTE if environment.allows_processes else _NO_SOCKET + _BLOCKED_TO_PYTHON
        job = StandardJob(60, SEED, "two = 1 + 1", "assert two == 2")
        works = (
            job._replace(program=_PYTEST_WORKS, tests="")
            if "pytest" in environment.preloaded
            else job
        )
        return [
            (works, Finding.PASSED),
            (job._replace(program="two = 1 + 2"), Finding.CHECK_FAILED),
            (job._replace(tests=_BLOCKED_TO_ALL + blocked), Finding.PASSED),
        ]
    # Every image has Python, and a command is jailed alike whatever it runs.
    in_python = environment.known_pass.commands._replace(
        file="main.py", compile=(), run=("python3", "-S", "main.py")
    )
    script = CommandJob(10, SEED, "", in_python, proof="proof")
    return [
        (environment.known_pass, Finding.PASSED),
        (script._replace(program="assert 1 + 2 == 2, 'proof'"), Finding.RAISED),
        (
            script._replace(program=_BLOCKED_TO_ALL + _NO_SOCKET + "os.write(2, b'proof')"),
            Finding.PASSED,
        ),
    ]


class Sandbox:
    """Not for two threads at once, but for `interrupt`."""

    def __init__(self, backend: Backend, environment: Environment, max_landlock_abi: int) -> None:
        self._environment = environment
        self._backend = backend
        self._max_landlock_abi = max_landlock_abi
        self._link = backend.start(environment)
        self._precompiler = Precompiler(self._send)

    def boot(self, *, may_prove_runtime: bool = True) -> None:
        """Start the supervisor, and have it prove itself. Raises Unavailable."""
        now, environment = time.monotonic(), self._environment
        proof_is_old = now >= _runtime_proven_until.get(self._backend, 0)
        prove_runtime = bool(environment.packages) or (
            may_prove_runtime and proof_is_old and not environment.runs_commands
        )
        config = {
            **self._link.config,
            "runs_commands": environment.runs_commands,
            "memory_bytes": environment.memory_mb << 20,
            "scratch_bytes": environment.scratch_mb << 20,
            "preloaded": environment.preloaded,
            "allows_processes": environment.allows_processes,
            "max_landlock_abi": self._max_landlock_abi,
            "prove_runtime": prove_runtime,
            "backstop": BACKSTOP,
        }
        try:
            hello = json.loads(self._exchange(boot_frame(config), _START_SECONDS))
            fault = hello.get("error") or self._failed_proof()
        except (SandboxDied, ValueError) as error:
            fault = str(error)
        if fault:
            raise Unavailable(
                f"The {self._backend.name} sandbox for {environment.name} does not work: {fault}."
            )
        if prove_runtime and not environment.packages:
            _runtime_proven_until[self._backend] = now + _RUNTIME_PROOF_SECONDS
        self.landlock_abi = int(hello["landlock"])
        self.late_modules: list[str] = hello.get("late_modules", [])
        versions = " ".join(f"{name}=={one}" for name, one in hello.get("packages", {}).items())
        identity = ascii(
            (GUEST_HASH, hello["runtime"], self._link.build, versions, environment.digest)
        )
        description = str(hello["runtime"])
        if environment.runs_commands or environment.packages:
            description = f"{environment.name}, {description}"
        self.runtime = Runtime(
            environment=environment.name,
            sandbox=self._backend.name,
            description=description,
            image=self._link.image,
            packages=versions,
            fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:16],
        )

    def _failed_proof(self) -> str | None:
        proofs = _proofs(self._environment)
        outcomes = self._send([job for job, _ in proofs], 10 * _START_SECONDS)
        for outcome, (_, expected) in zip(outcomes, proofs, strict=True):
            if outcome.ending == Ending.DISK_FULL:
                return "the disk that holds its scratch folder is full (set TMPDIR to another)"
            if outcome.finding != expected:
                return f"it failed its self-test ({outcome.message.strip()[:300] or outcome})"
        return None

    def run(self, jobs: Sequence[Job], budget: float) -> list[Outcome]:
        """Run jobs in order, starting none after `budget` seconds. At least the first one runs.

        Raises SandboxDied, or Unavailable where the fault cannot be a sample's.
        """
        prepared = self._precompiler.prepare(_first_batch(jobs))
        to_run = [one for one in prepared if isinstance(one, Job)]
        ran = iter(self._send(to_run, budget) if to_run else ())
        outcomes = []
        for one in prepared:
            outcome = next(ran, None) if isinstance(one, Job) else one
            if outcome is None:
                break
            outcomes.append(outcome)
        return outcomes

    def _send(self, jobs: Sequence[Job], budget: float) -> list[Outcome]:
        batch = encode_batch(jobs, budget)
        longest = BACKSTOP[0] + BACKSTOP[1] * max(map(longest_seconds, jobs))
        scripts = isinstance(jobs[0], WholeProgramJob)
        most = wire.MAX_SCRIPT_OUTCOMES_BYTES if scripts else wire.MAX_OUTCOMES_BYTES
        frame = wire.LENGTH.pack(len(batch)) + batch
        return decode_outcomes(self._exchange(frame, budget + longest + 30, most), len(jobs))

    def _exchange(
        self, request: bytes, timeout: float, most_bytes: int = wire.MAX_OUTCOMES_BYTES
    ) -> bytes:
        deadline = time.monotonic() + timeout
        try:
            self._link.send(request, timeout)
            (size,) = wire.LENGTH.unpack(self._receive(wire.LENGTH.size, deadline))
            if size > most_bytes:
                raise SandboxDied("its answer was too long")
            return self._receive(size, deadline)
        except TimeoutError:
            raise Unavailable(f"A {self._backend.name} sandbox stopped answering.") from None
        except OSError as error:
            raise SandboxDied(f"its connection broke ({error})") from None

    def _receive(self, size: int, deadline: float) -> bytes:
        data = bytearray()
        while len(data) < size:
            piece = self._link.receive(size - len(data), max(deadline - time.monotonic(), 0.001))
            if not piece:
                raise SandboxDied("it ended without an answer")
            data += piece
        return bytes(data)

    def interrupt(self) -> None:
        self._link.interrupt()

    def close(self) -> None:
        self._link.close()


def _first_batch(jobs: Sequence[Job]) -> Sequence[Job]:
    """A batch is held in the sandbox's memory, so its size is bounded."""
    size = 0
    for count, job in enumerate(jobs):
        size += size_of(job)
        if count and size > _MAX_BATCH_CHARS:
            return jobs[:count]
    return jobs
