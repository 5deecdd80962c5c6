"""The kinds of tests that a task may have. Each has one harness, in `proctor.harnesses`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from proctor.model.cases import Case, CaseRules, Pack, unpack
from proctor.model.habits import BIGCODEBENCH, SuiteHabits
from proctor.model.images import REPOSITORIES

_STORED_HABITS = "as_bigcodebench"
_KINDS: dict[str, type["Tests"]] = {}


class Tests:
    """What every kind can tell the code that does not care which kind it is."""

    kind: ClassVar[str]
    time_limit_is_per: ClassVar[str] = "sample"
    may_stop_early: ClassVar[bool] = False  # Whether the option `stop_early` applies.

    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind] = cls

    image = ""  # That of a repository task.

    @property
    def source(self) -> str:
        """The user's or the benchmark's code that runs beside the sample's, if there is any."""
        return ""

    @property
    def names_needed(self) -> tuple[str, ...]:
        """What the sample has to define, where the task's entry point does not say it all."""
        return ()

    @property
    def takes_last_block(self) -> bool:
        """Whether its publisher grades a reply's last block of code, whatever that holds."""
        return False

    @property
    def size(self) -> int:
        """In characters."""
        return len(self.source)

    @property
    def usual_environment(self) -> str:
        """The one that its benchmark needs, if that is not its language's."""
        return ""

    @property
    def usual_stop_words(self) -> tuple[str, ...]:
        """Those of its benchmark's own tool, for a task that names none."""
        return ()

    @property
    def protocol(self) -> str:
        """The tool whose way of asking a model its published scores used, if that is special."""
        return ""

    @property
    def prompt_fields(self) -> dict[str, str]:
        """What a prompt's template may show of them."""
        return {}

    @property
    def uncounted(self) -> "Tests":
        """The plainest tests that pass the same samples."""
        return self

    @property
    def count(self) -> int:
        """How many can be run apart from the others."""
        return 1

    @property
    def pack_digests(self) -> list[str]:
        """Of its parts that are stored apart from the task."""
        return []

    def unpacked(self, content_of: Callable[[str], bytes]) -> Self:
        """With those parts in memory. `content_of` is given a digest."""
        return self

    def stored_fields(self) -> dict[str, Any]:
        """Its part of a stored task."""
        return {"tests": {"kind": self.kind, **vars(self)}}

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        """From its own fields, as JSON gives them back."""
        return cls(**fields)


@dataclass(frozen=True)
class Check(Tests):
    """HumanEval's layout: code that continues the program, and checks its entry point.

    In Python it defines `check(candidate)`. In mxeval's translations it holds the main function.
    """

    kind = "check"
    code: str

    @property
    def source(self) -> str:
        return self.code

    def stored_fields(self) -> dict[str, Any]:
        return {"test": self.code}


@dataclass(frozen=True)
class RunToEnd(Tests):
    """Code that follows a whole program, and must reach its end."""

    kind = "run_to_end"
    code: str
    needs: tuple[str, ...] = ()
    # It only calls the task's entry point, on plain data. No judge minds, but it is part of the
    # task's digest, by which stored runs of the same tasks are known to be comparable.
    is_separable: bool = False

    @property
    def source(self) -> str:
        return self.code

    @property
    def names_needed(self) -> tuple[str, ...]:
        return self.needs

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        return cls(fields["code"], tuple(fields["needs"]), fields["is_separable"])


@dataclass(frozen=True)
class Asserts(Tests):
    """Pieces of code that follow a whole program in turn. Each that checks something is a test."""

    kind = "asserts"
    may_stop_early = True
    pieces: tuple[str, ...]
    checks: tuple[int, ...]  # The places of those that are tests. The others set up.
    needs: tuple[str, ...] = ()
    is_separable: bool = False  # As in `RunToEnd`.
    # Where these are the rest of a program's tests: how many have been run already.
    done: int | None = None

    @property
    def source(self) -> str:
        return "\n".join(self.pieces)

    @property
    def names_needed(self) -> tuple[str, ...]:
        return self.needs

    @property
    def uncounted(self) -> Tests:
        return RunToEnd(self.source, self.needs, self.is_separable)

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        lists = {name: tuple(fields[name]) for name in ("pieces", "checks", "needs")}
        return cls(**lists, is_separable=fields["is_separable"], done=fields["done"])


@dataclass(frozen=True)
class MultiplE(Tests):
    """The rest of the program's file, which is built and run as MultiPL-E's runners do it."""

    kind = "multipl_e"
    code: str

    @property
    def source(self) -> str:
        return self.code


@dataclass(frozen=True)
class Suite(Tests):
    """Tests that a runner finds and runs, in the sample's own process."""

    kind = "suite"
    code: str
    runner: str  # unittest or pytest
    needs: tuple[str, ...] = ()
    preamble: str = ""  # It goes before the program.
    habits: SuiteHabits = SuiteHabits()  # noqa: RUF009

    @property
    def source(self) -> str:
        return self.code

    @property
    def names_needed(self) -> tuple[str, ...]:
        return self.needs

    @property
    def usual_environment(self) -> str:
        return self.habits.environment

    @property
    def protocol(self) -> str:
        return self.habits.protocol

    def stored_fields(self) -> dict[str, Any]:
        fields = {"kind": self.kind, **vars(self)}
        fields[_STORED_HABITS] = fields.pop("habits") == BIGCODEBENCH
        return {"tests": fields}

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        fields["needs"] = tuple(fields["needs"])
        fields["habits"] = BIGCODEBENCH if fields.pop(_STORED_HABITS) else SuiteHabits()
        return cls(**fields)


@dataclass(frozen=True)
class Inputs(Tests):
    """Arguments on which the entry point must do as the canonical solution does.

    They stay as JSON, since only a sandbox needs them parsed. `harnesses/in_sandbox/outputs.py`
    describes its members.
    """

    kind = "inputs"
    as_json: str

    @property
    def size(self) -> int:
        return len(self.as_json)

    @property
    def protocol(self) -> str:
        return "evalplus"

    def stored_fields(self) -> dict[str, Any]:
        return {"cases": self.as_json}


@dataclass(frozen=True)
class Cases(Tests):
    """What a whole program must print for each input, or a function return for its arguments."""

    kind = "cases"
    time_limit_is_per = "case"
    may_stop_early = True
    rules: CaseRules
    # Either of these two.
    cases: tuple[Case, ...] = ()
    packs: tuple[Pack, ...] = ()
    first_number: int = 1  # Where these are a part of a task's cases.

    @property
    def count(self) -> int:
        return len(self.cases) + sum(pack.stop - pack.start for pack in self.packs)

    @property
    def size(self) -> int:
        in_packs = sum(pack.size for pack in self.packs)
        return len(self.rules.checker) + sum(case.size for case in self.cases) + in_packs

    @property
    def names_needed(self) -> tuple[str, ...]:
        rules = self.rules
        if not rules.function or self.takes_last_block:
            return ()
        owner = rules.function.partition(".")[0]
        return ("Solution", owner) if rules.in_solution_class else (owner,)

    @property
    def usual_stop_words(self) -> tuple[str, ...]:
        return self.rules.habits.stop_words

    @property
    def protocol(self) -> str:
        return self.rules.habits.protocol

    @property
    def prompt_fields(self) -> dict[str, str]:
        return {"function": self.rules.function}

    @property
    def takes_last_block(self) -> bool:
        return self.rules.habits.takes_last_block

    @property
    def pack_digests(self) -> list[str]:
        return [pack.digest for pack in self.packs]

    def unpacked(self, content_of: Callable[[str], bytes]) -> Self:
        cases = [case for pack in self.packs for case in unpack(pack, content_of(pack.digest))]
        return replace(self, cases=(*self.cases, *cases), packs=())

    def stored_fields(self) -> dict[str, Any]:
        return {"tests": {"kind": self.kind, **vars(self), "rules": self.rules.stored_fields()}}

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        return cls(
            CaseRules.from_fields(**fields["rules"]),
            tuple(map(Case._make, fields["cases"])),
            tuple(map(Pack._make, fields["packs"])),
            fields["first_number"],
        )


@dataclass(frozen=True)
class Prediction(Tests):
    """Code that defines `f`, with an input and its output as source. A model gives one of them."""

    kind = "prediction"
    code: str
    input: str
    output: str
    asks: str  # input or output

    @property
    def call(self) -> str:
        return f"f({self.input})"

    @property
    def size(self) -> int:
        return len(self.code) + len(self.input) + len(self.output)

    @property
    def usual_stop_words(self) -> tuple[str, ...]:
        return ("[/ANSWER]",)

    @property
    def protocol(self) -> str:
        return f"cruxeval-{self.asks}"

    @property
    def prompt_fields(self) -> dict[str, str]:
        given = {"output": self.output} if self.asks == "input" else {"input": self.input}
        return {"code": self.code, **given}


@dataclass(frozen=True, kw_only=True)
class InRepository(Tests):
    """They run in a container of `image`, on a repository there, once a patch is applied."""

    kind = "in_repository"
    image: str
    disk_mb: int = 4096

    @property
    def size(self) -> int:
        return len(str(vars(self)))

    @property
    def usual_environment(self) -> str:
        return REPOSITORIES

    @classmethod
    def from_fields(cls, **fields: Any) -> Self:
        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value

        return cls(**{name: frozen(value) for name, value in fields.items()})


@dataclass(frozen=True, kw_only=True)
class JUnit(InRepository):
    """A shell command, which writes a JUnit file."""

    kind = "junit"
    workdir: str
    command: str
    junit: str
    files: tuple[tuple[str, str], ...] = ()  # Paths in the repository, with their texts.
    must_pass: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SweBench(InRepository):
    """A script, whose log must show that certain tests have passed."""

    kind = "swe_bench"
    script: str
    parser: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    test_files: tuple[str, ...]  # Those that the script changes.
    new_test_files: tuple[str, ...]  # Those of them that it does not merely edit.
    only_failures_count: bool = False


def stored_tests(task: dict[str, Any]) -> Tests:
    """The tests of a stored task. The two oldest kinds have fields of their own there."""
    if "tests" in task:
        fields = dict(task["tests"])
        return _KINDS[fields.pop("kind")].from_fields(**fields)
    return Inputs(task["cases"]) if task["cases"] else Check(task["test"])
