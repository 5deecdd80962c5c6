"""What the output of a compiler or a program that failed means."""

import re
from dataclasses import dataclass, field

from proctor.model import Status

_ERROR_LINE = re.compile(r"(?i)^(?!\s+at ).{0,200}(?:error|exception|panic|fatal).*", re.MULTILINE)
_SCRATCH_IS_FULL = r"(?i)no space left on device|file too large"
# Each starts its line, since a compiler also quotes the sample, which may hold any words.
_COMPILER_EXHAUSTED = re.compile(
    r"""^(?:
        The\ system\ is\ out\ of\ resources                              # javac
      | (?:[Ee]xception[:\ ].*|(?:error|Caused\ by):\ )?java\.lang\.OutOfMemoryError
      | Error\ occurred\ during\ initialization\ of\ VM
      | \#\ There\ is\ insufficient\ memory\ for\ the\ Java
      | (?i:fatal\ error|LLVM\ ERROR):\ .*(?:out\ of\ memory|cannot\ allocate)  # node, Go, Swift
      | runtime:\ failed\ to\ create\ new\ OS\ thread
      | Out\ of\ memory\.|.{0,40}System\.OutOfMemoryException:             # .NET
      | cc1plus:\ out\ of\ memory|virtual\ memory\ exhausted|g\+\+:\ fatal\ error:\ Killed
      | memory\ allocation\ of\ \d+\ bytes\ failed|rustc-LLVM\ ERROR:\ out\ of\ memory
      | Killed$                                                        # A shell, of its child.
      | .*:\ (?i:no\ space\ left\ on\ device|file\ too\ large)$
    ).*""",
    re.MULTILINE | re.VERBOSE,
)
_FAILED_ASSERTION = r"Assertion(?:Error| failed| Failed)\b.*"


@dataclass(kw_only=True, eq=False)
class Messages:
    """A language's patterns for stderr."""

    # By default, as mxeval's tests say it.
    failed_check: str = r"Exception -+ test case \d+ (did not|failed to) pass.*"
    out_of_memory: str
    not_compiled: str = ""  # For a language that compiles as it starts.
    missing_package: str = ""
    # Replacements that bring a message into one line, before those are sought.
    rewrites: dict[str, str] = field(default_factory=dict)

    def explain_failure(self, output: str, *, of_compiler: bool) -> tuple[Status, str]:
        """The status of a program that failed, and the line of its output that says why."""
        # Long lines are cut, which keeps the searches linear.
        output = "\n".join(line[:400] for line in output.split("\n"))
        for pattern, replacement in self.rewrites.items():
            output = re.sub(pattern, replacement, output)
        error = _ERROR_LINE.search(output)
        line = error[0].strip() if error else output.strip().partition("\n")[0]
        if of_compiler:
            if exhaustion := exhaustion_in(output):
                return Status.RESOURCE_LIMIT, exhaustion
            return Status.COMPILE_ERROR, line
        for status, pattern in (
            (Status.COMPILE_ERROR, self.not_compiled),
            (Status.RESOURCE_LIMIT, self.out_of_memory),
            (Status.RESOURCE_LIMIT, _SCRATCH_IS_FULL),
            (Status.WRONG_ANSWER, self.failed_check),
            (Status.WRONG_ANSWER, _FAILED_ASSERTION),
        ):
            if pattern and (found := re.search(pattern, output)):
                return status, found[0].strip()
        return Status.RUNTIME_ERROR, line


def exhaustion_in(output: str) -> str | None:
    """The line in which a compiler says that it ran out of memory, threads or disk."""
    found = _COMPILER_EXHAUSTED.search(output)
    return f"The compiler ran out of room: {found[0].strip()[:300]}" if found else None
