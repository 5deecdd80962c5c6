"""Every language but Python. Adding one is an entry here and a Dockerfile in sandbox-images/."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class WarmCompiler:
    """A compiler that serves many samples: see sandbox/guest/commands/warm_compiler.py."""

    command: str
    # The start of the plain command line. It is sent the rest, for each sample.
    instead_of: str


@dataclass(frozen=True)
class Toolchain:
    file: str
    # Command lines, split at spaces. {memory} is the sample's limit in MiB.
    run: str
    # A statement that writes {0} and {1}, joined, to stderr. In two pieces, since a program can be
    # made to print its own source.
    proof: str
    # A program that does nothing, around the place for its tests.
    empty: tuple[str, str]
    # Its own failed check, and a failure to allocate, as stderr shows them.
    failed_check: str
    out_of_memory: str
    compile: str = ""
    warm_compiler: WarmCompiler | None = None
    # For a language that compiles as it starts.
    not_compiled: str = ""
    # The tests end before this many of their last closing braces.
    closing_braces: int = 0
    # The proof is in a function that follows the tests and calls their `main`, which may `return`.
    wraps_main: bool = False
    before_tests: str = ""
    environment: dict[str, str] = field(default_factory=dict)
    # Whether it runs under RLIMIT_AS. The others have a heap flag and the container's limit.
    bounded_address_space: bool = False
    aliases: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()
    # Programs in which any function exists: one where they give null, and one a new object.
    stubs: tuple[str, str] | None = None
    # For code that is not a benchmark's, whose assertions must not be off or merely print.
    own_run_flags: str = ""
    own_compile_flags: str = ""
    before_own_tests: str = ""
    # For a program that tests follow, and for one that is run on standard input.
    tests_compile_flags: str = ""
    script_compile_flags: str = ""
    # How its own stack limit is set: by a flag, in KiB, or by a variable, in bytes.
    stack_flag: str = ""
    stack_variable: str = ""


def _stubs(program: str, null: str, new_object: str) -> tuple[str, str]:
    return program.replace("ANSWER", null), program.replace("ANSWER", new_object)


_JVM = "java -XX:+UseSerialGC -XX:-UsePerfData -Djava.io.tmpdir=. -Xshare:auto"
_RUN_JVM = f"{_JVM} -Xmx{{memory}}m"
# A compiler's run is too short for the optimising JIT to pay.
_COMPILE_JVM = f"{_JVM} -Xmx900m -XX:TieredStopAtLevel=1"
# It has less room than the plain compiler, and ends where a compiler might catch the error.
_WARM_JVM = (
    f"{_JVM} -Xmx700m -Xss512k -XX:TieredStopAtLevel=1 -XX:+ExitOnOutOfMemoryError"
    " -XX:+UnlockDiagnosticVMOptions -XX:AbortVMOnException=java.lang.StackOverflowError"
    " -XX:+SuppressFatalErrorMessage"
)
_JVM_MEMORY = r"java\.lang\.OutOfMemoryError"
_DID_NOT_PASS = r"Exception -+ test case \d+ (did not|failed to) pass.*"
_NODE = "node --max-old-space-size={memory} main.js"
_NODE_MEMORY = r"heap out of memory|allocation failed|Invalid string length"
_NODE_SYNTAX = r"SyntaxError: .*(?=\n\s+at .*(wrapSafe|[cC]ompileFunction))"
_NODE_ENVIRONMENT = {"NODE_PATH": "/usr/share/nodejs"}
_NODE_ASSERT = ';console.assert = require("assert").ok;'
_NODE_STUBS = _stubs(
    "Object.setPrototypeOf(globalThis, new Proxy(Object.getPrototypeOf(globalThis), {"
    " has: () => true, get: (known, name) => name in known ? known[name] : () => ANSWER }));",
    "null",
    "({})",
)
TOOLS = "/opt/proctor"
_JAVAC_CLASSES = f"-XX:SharedArchiveFile={TOOLS}/javac.jsa"
_JAVAC = f"{_COMPILE_JVM} {_JAVAC_CLASSES} -m jdk.compiler/com.sun.tools.javac.Main"
_KOTLINC_CLASSES = f"-XX:SharedArchiveFile={TOOLS}/kotlinc.jsa -cp {TOOLS}/lib/kotlin-compiler.jar"
_KOTLINC = f"{_COMPILE_JVM} {_KOTLINC_CLASSES} org.jetbrains.kotlin.cli.jvm.K2JVMCompiler"
_SCALAC_CLASSES = (
    f"-XX:SharedArchiveFile={TOOLS}/scalac.jsa"
    f" -cp {TOOLS}/library.jar:{TOOLS}/reflect.jar:{TOOLS}/compiler.jar"
)
_SCALAC = f"{_COMPILE_JVM} {_SCALAC_CLASSES} scala.tools.nsc.Main"
_CSC = f"{TOOLS}/dotnet {TOOLS}/roslyn/csc.dll"
_TSC = f"node {TOOLS}/transpile.js"
# `signed`, since contest programs redefine `int`.
_CPP_PROOF = """extern "C" signed __real_main(signed, char**, char**);
extern "C" signed proctor_write(signed, const char*, unsigned long) asm("write");
extern "C" signed __wrap_main(signed proctor_argc, char** proctor_argv, char** proctor_envp) {{
    signed proctor_status = __real_main(proctor_argc, proctor_argv, proctor_envp);
    proctor_write(2, "{0}" "{1}", 32);
    return proctor_status;
}}"""
# The tests have a module to themselves, so they and the sample may import the same name.
_RUST_PROOF = """use super::*;
pub fn proctor_run() -> std::process::ExitCode {{ std::process::Termination::report(main()) }}
}}
fn main() -> std::process::ExitCode {{
    let status = proctor_tests::proctor_run();
    eprint!("{{}}{{}}", "{0}", "{1}");
    status
}}"""

TOOLCHAINS = {
    "java": Toolchain(
        file="Main.java",
        compile=f"{_JAVAC} -proc:none -nowarn -encoding UTF-8 Main.java",
        warm_compiler=WarmCompiler(f"{_WARM_JVM} {_JAVAC_CLASSES} -cp {TOOLS}/warm Warm", _JAVAC),
        run=f"{_RUN_JVM} -cp . Main",
        proof='System.err.print("{0}" + "{1}");',
        empty=("class Main { public static void main(String[] args) {", "}}"),
        failed_check=_DID_NOT_PASS,
        out_of_memory=_JVM_MEMORY,
        own_run_flags="-ea",
        stack_flag="-Xss{kib}k",
        closing_braces=2,
        stop_words=("\nclass ", "\npublic class ", "\nimport "),
    ),
    "javascript": Toolchain(
        file="main.js",
        run=_NODE,
        proof='require("fs").writeSync(2, "{0}" + "{1}");',
        empty=("", ""),
        # The check's own message uses an `x` that does not exist.
        failed_check=r"Error at \d+th assert statement",
        not_compiled=_NODE_SYNTAX,
        out_of_memory=_NODE_MEMORY,
        environment=_NODE_ENVIRONMENT,
        before_own_tests=_NODE_ASSERT,
        stack_flag="--stack-size={kib}",
        aliases=("js", "node", "nodejs"),
        stubs=_NODE_STUBS,
        stop_words=("\nfunction ", "\n/*", "\n//", "\nconsole.log", "\nmodule.exports"),
    ),
    "typescript": Toolchain(
        file="main.ts",
        compile=_TSC,
        warm_compiler=WarmCompiler(f"node --stack-size=300 {TOOLS}/transpile.js --warm", _TSC),
        # Only mxeval's published figures call for ES5, where a loop over a Set does nothing.
        own_compile_flags="--es2022",
        run=_NODE.replace("main.js", f"--require {TOOLS}/preload.js main.js"),
        proof=f'require("{TOOLS}/preload.js").writeToStderr("{{0}}" + "{{1}}");',
        empty=("", ""),
        failed_check=_DID_NOT_PASS,
        not_compiled=_NODE_SYNTAX,
        out_of_memory=_NODE_MEMORY,
        environment=_NODE_ENVIRONMENT,
        before_own_tests=_NODE_ASSERT,
        stack_flag="--stack-size={kib}",
        aliases=("ts",),
        stubs=_NODE_STUBS,
        stop_words=("\nconst ", "\nfunction ", "\n/*", "\n//", "\nconsole.log", "\nexport "),
    ),
    "go": Toolchain(
        file="main.go",
        compile=f"sh {TOOLS}/build.sh",
        run="./main",
        proof='println("{0}" + "{1}")',
        empty=("package main\nfunc main() {", "}"),
        failed_check=_DID_NOT_PASS,
        out_of_memory=r"out of memory",
        closing_braces=1,
        environment={"GOMAXPROCS": "1"},
        aliases=("golang", "go_test.go"),
        stop_words=("\nfunc ", "\n//", "\n/*"),
    ),
    "ruby": Toolchain(
        file="main.rb",
        run="ruby main.rb",
        proof='STDERR.write("{0}" + "{1}")',
        empty=("", ""),
        failed_check=r"Error at test case \d+",
        not_compiled=r"\Amain\.rb:\d+: (?!in `|warning).*|.*\(SyntaxError\)"
        r"|main\.rb:\d+: syntax error.*",
        out_of_memory=r"NoMemoryError|failed to allocate memory",
        bounded_address_space=True,
        stack_variable="RUBY_THREAD_VM_STACK_SIZE",
        aliases=("rb",),
        stubs=_stubs("def self.method_missing(*) ANSWER end", "nil", "Object.new"),
        stop_words=("\ndef ", "\nclass ", "\n#", "\nputs "),
    ),
    "php": Toolchain(
        file="main.php",
        run="php -d display_errors=stderr -d log_errors=0 -d memory_limit={memory}M main.php",
        proof='fwrite(STDERR, "{0}" . "{1}");',
        empty=("<?php", ""),
        failed_check=r"Error at \d+th assert statement",
        not_compiled=r"Parse error: .*|Fatal error: (?!Uncaught|Allowed memory|Out of memory).*",
        out_of_memory=r"Allowed memory size|Out of memory",
        own_run_flags="-d zend.assertions=1",
        stop_words=("\nfunction ", "\n/*", "\n//", "\n?>", "\necho "),
    ),
    "perl": Toolchain(
        file="main.pl",
        run="perl main.pl",
        proof=';print STDERR "{0}" . "{1}";',
        empty=("", ""),
        failed_check=_DID_NOT_PASS,
        not_compiled=r"(syntax error at|Can't find string terminator|Missing right curly"
        r"|Unrecognized character|Illegal declaration).*|.* not terminated at .*"
        r"|.*(due to|had) compilation errors.*|.*compilation aborted.*",
        out_of_memory=r"Out of memory",
        environment={"PERL_HASH_SEED": "0", "PERL_PERTURB_KEYS": "0"},
        bounded_address_space=True,
        aliases=("pl",),
        stubs=_stubs("sub AUTOLOAD { return ANSWER; }", "undef", "{}"),
        stop_words=("\nsub ", "\n#", "\nprint "),
    ),
    "csharp": Toolchain(
        file="main.cs",
        compile=f"{_CSC} -nologo -noconfig -warn:0 -out:main.dll"
        f" @{TOOLS}/references.rsp -r:{TOOLS}/Compare.dll {TOOLS}/Usings.cs main.cs",
        warm_compiler=WarmCompiler(f"{TOOLS}/dotnet {TOOLS}/roslyn/Warm.dll", _CSC),
        run=f"sh {TOOLS}/run.sh {{memory}}",
        proof='System.Console.Error.Write("{0}" + "{1}");',
        empty=("namespace Solution { class Program { static void Main() {", "}}}"),
        failed_check=_DID_NOT_PASS,
        out_of_memory=r"OutOfMemoryException|Out of memory",
        closing_braces=3,
        own_compile_flags="-define:DEBUG -define:TRACE",
        environment={
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "DOTNET_EnableDiagnostics": "0",
            "DOTNET_EnableWriteXorExecute": "0",
            "DOTNET_gcServer": "0",
            "DOTNET_gcConcurrent": "0",
            "DOTNET_TieredPGO": "0",
        },
        aliases=("c#", "cs"),
        stop_words=("\n        public ", "\n        static ", "\n    }\n"),
    ),
    "kotlin": Toolchain(
        file="main.kt",
        # At 2.1, library functions that models still write, such as toUpperCase, became errors.
        compile=f"{_KOTLINC} -no-reflect -nowarn -Xdisable-default-scripting-plugin"
        " -language-version 2.0 -api-version 2.0 main.kt -d .",
        warm_compiler=WarmCompiler(f"{_WARM_JVM} {_KOTLINC_CLASSES}:{TOOLS}/warm WarmKt", _KOTLINC),
        run=f"{_RUN_JVM} -cp .:{TOOLS}/lib/kotlin-stdlib.jar MainKt",
        proof='System.err.print("{0}" + "{1}")',
        empty=("fun main() {", "}"),
        failed_check=_DID_NOT_PASS,
        out_of_memory=_JVM_MEMORY,
        own_run_flags="-ea",
        stack_flag="-Xss{kib}k",
        closing_braces=1,
        aliases=("kt", "kotlin_script"),
        stop_words=("\nfun ", "\n/*", "\n//"),
    ),
    "scala": Toolchain(
        file="main.scala",
        compile=f"{_SCALAC} -nowarn -nobootcp -classpath {TOOLS}/library.jar main.scala",
        warm_compiler=WarmCompiler(f"{_WARM_JVM} {_SCALAC_CLASSES}:{TOOLS}/warm Warm", _SCALAC),
        run=f"{_RUN_JVM} -cp .:{TOOLS}/library.jar Main",
        proof='System.err.print("{0}" + "{1}")',
        empty=("object Main extends App {", "}"),
        failed_check=_DID_NOT_PASS,
        out_of_memory=_JVM_MEMORY,
        own_run_flags="-ea",
        stack_flag="-Xss{kib}k",
        closing_braces=1,
        stop_words=("\n    def ", "\n    /*", "\n    println", "\n}"),
    ),
    "swift": Toolchain(
        file="main.swift",
        compile=f"sh {TOOLS}/build.sh",
        run="./main",
        # Bound by hand, since an import for its sake would change what the sample can call.
        proof='@_silgen_name("write") func proctorWrite'
        "(_: Int32, _: UnsafePointer<Int8>, _: Int) -> Int\n"
        '_ = proctorWrite(2, "{0}" + "{1}", 32)',
        empty=("", ""),
        failed_check=_DID_NOT_PASS,
        out_of_memory=r"failed to allocate|Could not allocate",
        environment={"SWIFT_BACKTRACE": "enable=no", "SWIFT_DETERMINISTIC_HASHING": "1"},
        bounded_address_space=True,
        stop_words=("\nfunc ", "\n/*", "\n//", "\nprint("),
    ),
    "cpp": Toolchain(
        file="main.cpp",
        compile=f"sh {TOOLS}/build.sh",
        run="./main",
        proof=_CPP_PROOF,
        empty=("", "int main() {}"),
        failed_check=r"Assertion `.*",
        out_of_memory=r"std::bad_alloc",
        wraps_main=True,
        # A sample may have switched `assert` off.
        before_tests="#undef NDEBUG\n#ifdef assert\n#include <assert.h>\n#endif",
        tests_compile_flags="-Wl,--wrap=main",
        script_compile_flags="-O2",
        bounded_address_space=True,
        aliases=("c++", "cxx", "cc"),
        stop_words=("\nint main",),
    ),
    "rust": Toolchain(
        file="main.rs",
        # To search PATH for its linker it would need a kind of socket pair that the jail forbids.
        compile="rustc -Awarnings -Clinker=/usr/bin/cc -Ccodegen-units=1 main.rs -o main",
        run="./main",
        proof=_RUST_PROOF,
        empty=("", "fn main() {}"),
        failed_check=r"assertion (?:`left .. right` )?failed.*",
        out_of_memory=r"memory allocation of \d+ bytes failed",
        wraps_main=True,
        before_tests="mod proctor_tests {",
        own_compile_flags="--edition=2021",
        script_compile_flags="-Copt-level=2 -Cdebug-assertions=on",
        bounded_address_space=True,
        aliases=("rs",),
        stop_words=("\nfn ", "\n#[", "\n//"),
    ),
    "bash": Toolchain(
        file="main.sh",
        run="bash main.sh",
        proof='proctor_status=$?; builtin printf %s%s {0} {1} >&2; exit "$proctor_status"',
        empty=("", ":"),
        failed_check=r"Check failed: .*",
        not_compiled=r"(?m)^main\.sh: line \d+: (?:syntax error(?: near|: unexpected| in cond)"
        r"|unexpected (?:EOF|token|argument)|conditional binary operator expected).*",
        out_of_memory=r"x(?:m|re)alloc: .*cannot allocate.*",
        # A comparison that fails prints nothing by itself.
        before_tests="""trap '[[ $? = 0 ]] || echo "Check failed: $BASH_COMMAND" >&2' EXIT""",
        # Unlike `set -e`, this does not reach into the sample's functions.
        before_own_tests="trap exit ERR",
        bounded_address_space=True,
        aliases=("sh", "shell"),
        stubs=_stubs("command_not_found_handle() { ANSWER; }", "false", "echo object"),
        stop_words=("\n#", "\necho "),
    ),
}
