"""What the host may ask of a sandbox. Both sides import this module.

A batch holds a record for each job, and then all their texts. A record has a job's numbers, and in
place of each text or list only where that lies. So the supervisor holds no program and no test, and
each child reads just the fields that it may know.
"""

import marshal
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, get_args

from . import wire


class StandardJob(NamedTuple):
    """Python code and its tests, in one process."""

    seconds: float
    seed: int
    program: str
    tests: str
    entry_point: str = ""
    prelude: str = ""  # It runs before the program, and takes none of its lines.
    prover: str = ""  # Code that looks for an endless loop, if the job is slow to end.
    shows_tests: bool = True  # Whether a line of `tests` means anything to a user.
    keeps_notes: bool = False  # For feedback: see notes.py.
    bytecode: bytes = b""
    tests_bytecode: bytes = b""


# Tests check with these, and often leave them to the answer's imports. By name, each one's module.
TOOLS_OF_TESTS = {
    **dict.fromkeys(("Counter", "deque", "defaultdict", "OrderedDict"), "collections"),
    **dict.fromkeys(("date", "datetime", "timedelta"), "datetime"),
    "Fraction": "fractions",
    "Decimal": "decimal",
    "sqrt": "math",
}


class StrictJob(NamedTuple):
    """The same, in a process each."""

    seconds: float
    seed: int
    program: str
    tests: str
    entry_point: str
    helpers: str = ""  # The task's prompt and the like, which the tests may use.
    asked_for: Sequence[str] = ()  # The names that are the sample's even if the tests have them.
    files: Mapping[str, str] = {}  # The task's, by path. The prelude writes them for the sample.
    # For a suite: the host's own Python, whose `main_apart(sample, tests, **options)` gives a text.
    driver: str = ""
    options: Mapping[str, Any] = {}
    prelude: str = ""
    prover: str = ""
    shows_tests: bool = True
    keeps_notes: bool = False
    may_share_tester: bool = False  # Its tests keep no state from one sample to the next.
    sharers: int = 1  # How many jobs in a row do share it, counting from this one.
    bytecode: bytes = b""
    tests_bytecode: bytes = b""  # With a driver, its own.


class DriverJob(NamedTuple):
    """The host's own Python, whose `main(program, tests, prelude, **options)` gives a text."""

    seconds: float
    seed: int
    driver: str
    program: str
    tests: str
    prelude: str = ""
    options: Mapping[str, Any] = {}
    keeps_notes: bool = False


class CompileJob(NamedTuple):
    """Compiles the Python of other jobs, and runs none of it. It produces an outcome for each."""

    seconds: float
    seed: int
    tests: Sequence[str]
    # Each with its job's tests and time limit, and whether that is strict.
    programs: Sequence[tuple[str, str, float, bool]] = ()


class Commands(NamedTuple):
    """How a file is compiled and run."""

    file: str
    run: Sequence[str]
    compile: Sequence[str] = ()
    compile_seconds: float = 0
    # One that stays alive is sent the arguments of `compile`, from the first that is its own.
    warm_compiler: Sequence[str] = ()
    first_compiler_argument: int = 0
    variables: Mapping[str, str] = {}
    address_space: int | None = None
    stack_bytes: int | None = None  # For a script. With none, the address space bounds it.


class CommandJob(NamedTuple):
    """A file that holds its own tests, and that prints `proof` on stderr when they have passed."""

    seconds: float
    seed: int
    program: str
    commands: Commands
    proof: str
    hides_source: bool = False  # From the running program, since the proof is in it.


class Runs(NamedTuple):
    """How a whole program is run, once for each of its job's `inputs`."""

    input_sizes: Sequence[int]
    most_output_bytes: int
    stop_early: bool
    timed_lines: int = 0  # Each of that many lines of its output has the time limit to itself.
    files: dict[str, str] = {}  # noqa: RUF012  # In base64, by path.
    fetch: Sequence[str] = ()


class ScriptJob(NamedTuple):
    """A whole program that is run by commands."""

    seconds: float
    seed: int
    program: str
    inputs: bytes
    runs: Runs
    commands: Commands


class PythonScriptJob(NamedTuple):
    """A whole Python program, in a fork of the supervisor."""

    seconds: float
    seed: int
    program: str
    inputs: bytes
    runs: Runs
    set_up: str = ""  # It runs first, and only in the jail.
    prelude: str = ""  # What it imports is loaded once for all the runs.
    function: str = ""  # With one, each line of the input is its arguments, as JSON.
    integer_keys: bool = False  # An argument that is a dict has integers for its numeric keys.
    exact_values: bool = False  # A result is not made to fit JSON, but for an outermost tuple.
    refuses_future_imports: bool = False
    # It is the body of a function, not `__main__`, and only text on `sys.stdout` is its output.
    wraps_program: bool = False
    keeps_notes: bool = False  # A function's output and tracebacks then go to its stderr.


Job = StandardJob | StrictJob | DriverJob | CompileJob | CommandJob | ScriptJob | PythonScriptJob
_KINDS: tuple[Any, ...] = get_args(Job)
_GROUPS: dict[str, Any] = {"commands": Commands, "runs": Runs}
# The two sides may be different Pythons. All from 3.4 on write plain data alike in this version.
_MARSHAL_VERSION = 4

Field = TypeVar("Field")


def encode_batch(jobs: Sequence[Job], budget: float) -> bytes:
    """No job is started after `budget` seconds."""
    records, contents = bytearray(), bytearray()
    places: dict[
        int, tuple[int, int, bool]
    ] = {}  # By identity: neighbours often share their tests.

    def entry_for(value: Any) -> Any:
        if not value or isinstance(value, (int, float)):
            return value
        if id(value) not in places:
            is_raw, plain = (
                type(value) is bytes,
                tuple(value) if isinstance(value, tuple) else value,
            )
            data = value if is_raw else marshal.dumps(plain, _MARSHAL_VERSION)
            places[id(value)] = (len(contents), len(data), is_raw)
            contents.extend(data)
        return places[id(value)]

    for job in jobs:
        record = marshal.dumps((_KINDS.index(type(job)), *map(entry_for, job)), _MARSHAL_VERSION)
        records += wire.LENGTH.pack(len(record)) + record
    return wire.BATCH.pack(len(records), budget) + records + contents


class Batch:
    """The guest's side. `file` holds the batch that the host sent last."""

    def __init__(self, file: int) -> None:
        self.file = file
        self._contents_start, self.budget = 0, 0.0

    def jobs(self) -> Iterator[Job]:
        """Their texts and lists are places, which `read` takes. Empty ones stay empty."""
        size, self.budget = wire.BATCH.unpack(os.pread(self.file, wire.BATCH.size, 0))
        position, self._contents_start = wire.BATCH.size, wire.BATCH.size + size
        while position < self._contents_start:
            (size,) = wire.LENGTH.unpack(os.pread(self.file, wire.LENGTH.size, position))
            kind, *fields = marshal.loads(os.pread(self.file, size, position + wire.LENGTH.size))
            position += wire.LENGTH.size + size
            yield _KINDS[kind]._make(fields)

    def read(self, field: Field) -> Field:
        if not field or type(field) is not tuple:
            return field
        place: Any = field
        offset, size, is_raw = place
        data: Any = os.pread(self.file, size, self._contents_start + offset)
        content: Field = data if is_raw else marshal.loads(data)
        return content

    def offset_of(self, field: Any) -> int:
        """Of a field of bytes, in the file."""
        return self._contents_start + int(field[0] if field else 0)

    def read_all_but_inputs(self, job: Any) -> Any:
        fields = {name: self.read(one) for name, one in job._asdict().items() if name != "inputs"}
        for name in fields.keys() & _GROUPS.keys():
            fields[name] = _GROUPS[name]._make(fields[name])
        return job._replace(**fields)
