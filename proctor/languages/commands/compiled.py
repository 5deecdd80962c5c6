"""The languages that are compiled to machine code, or for the JVM or .NET."""

import re
from dataclasses import replace
from functools import partial

from proctor.languages.commands.command_language import (
    TOOLS,
    CommandLanguage,
    Launch,
    Variant,
    WarmCompiler,
)
from proctor.languages.commands.merging import IMPORT
from proctor.languages.commands.syntax import LONG_STRING, STRINGS, Syntax
from proctor.languages.language import BadTests

# One character, since a lone quote is a lifetime in Rust and separates digits in C++.
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,9})'"
_METHOD = r"[\w>\]?)] ++NAME\s*+\([^;{}]{0,2000}?\)\s*+(?:\{|=>|throws\b)"
_BEFORE_A_TYPE = r"\b\w++\s*+:"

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
_DECLARED = re.compile(r"(public\s++(?:final\s++)?)?(?:class|object)\s++([A-Za-z_]\w{0,99})")
_PACKAGE = re.compile(r"^[ \t]*+package [\w.]++;?(?=[ \t\r]*+$)", re.MULTILINE)
_on_the_jvm = partial(
    CommandLanguage,
    proof="System.err.print({number}L);",
    out_of_memory=r"java\.lang\.OutOfMemoryError",
    own_run_flags="-ea",
    stack_flag="-Xss{kib}k",
)


def _launch_main_class(code: str, syntax: Syntax) -> Launch:
    heads = (head for head, holds_main in syntax.top_level_blocks(code) if holds_main)
    main = next((name for head in heads for _, name in _DECLARED.findall(head)[-1:]), "Main")
    return Launch(_PACKAGE.sub("", code, 1), main_class=main)


def _launch_java(code: str, syntax: Syntax) -> Launch:
    """A public class must be in a file of its own name."""
    heads = (head for head, _ in syntax.top_level_blocks(code))
    classes = (one for head in heads for one in _DECLARED.findall(head)[-1:])
    public = next((name for is_public, name in classes if is_public), "Main")
    return _launch_main_class(code, syntax)._replace(file=f"{public}.java")


_JAVAC_CLASSES = f"-XX:SharedArchiveFile={TOOLS}/javac.jsa"
_JAVAC = f"{_COMPILE_JVM} {_JAVAC_CLASSES} -m jdk.compiler/com.sun.tools.javac.Main"
_WITH_TUPLES = "-cp .:/usr/share/java/javatuples.jar"
JAVA = _on_the_jvm(
    name="java",
    syntax=Syntax(definition=_METHOD, starts_at_main=True, needs_semicolons=True),
    file="Main.java",
    compile=f"{_JAVAC} -proc:none -nowarn -encoding UTF-8 Main.java",
    warm_compiler=WarmCompiler(f"{_WARM_JVM} {_JAVAC_CLASSES} -cp {TOOLS}/warm Warm", _JAVAC),
    run=f"{_RUN_JVM} -cp . Main",
    empty=("class Main { public static void main(String[] args) {", "}}"),
    closing_braces=2,
    stop_words=("\nclass ", "\npublic class ", "\nimport "),
    missing_package=r"package \S+ does not exist",
    launch=_launch_java,
    multipl_e=Variant(
        stop_words=("\n    }\n",),
        prompt_start=r"import java\.util\.\*;\nimport java\.lang\.reflect",
        changed=lambda usual: replace(
            usual,
            file="Problem.java",
            compile=usual.compile.replace("Main.java", f"{_WITH_TUPLES} Problem.java"),
            run=usual.run.replace("-cp . Main", f"-ea {_WITH_TUPLES} Problem"),
        ),
    ),
)


def _launch_kotlin(code: str, syntax: Syntax) -> Launch:
    """A Kotlin script has statements at its top level, where a program may not."""
    code = _PACKAGE.sub("", code, 1)
    if re.search(r"^fun main\b", code, re.MULTILINE):
        return Launch(code.rstrip().removesuffix("\nmain()"))
    imports = "".join(_KOTLIN_IMPORT.findall(code))
    return Launch(f"{imports}fun main() {{\n{_KOTLIN_IMPORT.sub('', code)}\n}}")


_KOTLIN_IMPORT = re.compile(r"^import [^\n]*+\n", re.MULTILINE)
_KOTLINC_CLASSES = f"-XX:SharedArchiveFile={TOOLS}/kotlinc.jsa -cp {TOOLS}/lib/kotlin-compiler.jar"
_KOTLINC = f"{_COMPILE_JVM} {_KOTLINC_CLASSES} org.jetbrains.kotlin.cli.jvm.K2JVMCompiler"
KOTLIN = _on_the_jvm(
    name="kotlin",
    syntax=Syntax(
        definition=r"(?:\bfun(?: ?<[^()\n]{0,80}>)?|(?m:^)val) ++NAME\b",
        is_script=True,
        has_expression_bodies=True,
        clashes=("functions", "types", "variables"),
        parameter_names=_BEFORE_A_TYPE,
    ),
    file="main.kt",
    # At 2.1, library functions that models still write, such as toUpperCase, became errors.
    compile=f"{_KOTLINC} -no-reflect -nowarn -Xdisable-default-scripting-plugin"
    " -language-version 2.0 -api-version 2.0 main.kt -d .",
    warm_compiler=WarmCompiler(f"{_WARM_JVM} {_KOTLINC_CLASSES}:{TOOLS}/warm WarmKt", _KOTLINC),
    run=f"{_RUN_JVM} -cp .:{TOOLS}/lib/kotlin-stdlib.jar MainKt",
    empty=("fun main() {", "}"),
    closing_braces=1,
    aliases=("kt", "kotlin_script"),
    stop_words=("\nfun ", "\n/*", "\n//"),
    missing_package="(?i:unresolved reference)",
    launch=_launch_kotlin,
)

_SCALAC_CLASSES = (
    f"-XX:SharedArchiveFile={TOOLS}/scalac.jsa"
    f" -cp {TOOLS}/library.jar:{TOOLS}/reflect.jar:{TOOLS}/compiler.jar"
)
_SCALAC = f"{_COMPILE_JVM} {_SCALAC_CLASSES} scala.tools.nsc.Main"
SCALA = _on_the_jvm(
    name="scala",
    syntax=Syntax(
        definition=r"(?:\bdef|(?m:^)val) ++NAME\b",
        open_function=r"^def \w.*+",
        is_script=True,
        has_expression_bodies=True,
        parameter_names=_BEFORE_A_TYPE,
    ),
    file="main.scala",
    compile=f"{_SCALAC} -nowarn -nobootcp -classpath {TOOLS}/library.jar main.scala",
    warm_compiler=WarmCompiler(f"{_WARM_JVM} {_SCALAC_CLASSES}:{TOOLS}/warm Warm", _SCALAC),
    run=f"{_RUN_JVM} -cp .:{TOOLS}/library.jar Main",
    empty=("object Main extends App {", "}"),
    closing_braces=1,
    stop_words=("\n    def ", "\n    /*", "\n    println", "\n}"),
    missing_package="is not a member of package|not found: object",
    launch=_launch_main_class,
    multipl_e=Variant(
        stop_words=("\n    }\n",),
        prompt_start=r"import scala\.math\._\nimport scala\.collection\.mutable\._\nobject Problem",
        changed=lambda usual: replace(
            usual,
            run=usual.run.replace(" Main", " Problem"),
            closing_braces=2,
        ),
    ),
)

_CSC = f"{TOOLS}/dotnet {TOOLS}/roslyn/csc.dll"
CSHARP = CommandLanguage(
    name="csharp",
    syntax=Syntax(
        definition=_METHOD,
        strings=rf"""@"(?:[^"]|"")*+"?|{STRINGS}""",
        needs_semicolons=True,
        has_expression_bodies=True,
    ),
    file="main.cs",
    compile=f"{_CSC} -nologo -noconfig -warn:0 -out:main.dll"
    f" @{TOOLS}/references.rsp -r:{TOOLS}/Compare.dll {TOOLS}/Usings.cs main.cs",
    warm_compiler=WarmCompiler(f"{TOOLS}/dotnet {TOOLS}/roslyn/Warm.dll", _CSC),
    run=f"sh {TOOLS}/run.sh {{memory}}",
    proof="System.Console.Error.Write({number}L);",
    empty=("namespace Solution { class Program { static void Main() {", "}}}"),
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
    missing_package="CS0246|CS0234",
    multipl_e=Variant(
        stop_words=("\n    }\n",),
        prompt_start=r"using System;\nusing System\.Numerics",
        seconds=5,
        # With `Debug.Assert` on, no implicit imports, and no namespace around the class.
        changed=lambda usual: replace(
            usual,
            compile=usual.compile.replace(f"{TOOLS}/Usings.cs", "-define:DEBUG"),
            closing_braces=2,
        ),
    ),
)


def _merge_go_imports(head: str, imports: str, code: str) -> str:
    """Go refuses an import that is there twice, or is not used."""
    package = re.search(r"^package \w++\n", head, re.MULTILINE)
    first, rest = (package[0], head[package.end() :]) if package else ("", head)
    paths = dict.fromkeys(re.findall(r'"([\w/]{1,60})"', "".join(IMPORT.findall(rest)) + imports))
    names = set(re.findall(r"\b(\w++)\.", GO.syntax.blanked(code)))
    lines = "".join(f'import "{path}"\n' for path in paths if path.rpartition("/")[2] in names)
    return first + lines + IMPORT.sub("", rest)


def _go_tests_with_entry(tests: str) -> str:
    """Followed by the one function that the image's main program calls, which takes the proof."""
    names = re.findall(r"^func (Test\w*+)\(\w++ \*testing\.T\)", tests, re.MULTILINE)
    if not names:
        raise BadTests("its tests have no function like TestName(t *testing.T).")
    calls = "".join(f"\t{name}(t)\n" for name in names)
    return f"{tests}\nfunc ProctorTests(t *testing.T) {{\n{calls}}}\n"


GO: CommandLanguage = CommandLanguage(
    name="go",
    syntax=Syntax(
        definition=r"(?:\bfunc|(?m:^)var) ++NAME\b",
        starts_at_main=True,
        clashes=("functions", "types", "variables"),
        merge_imports=_merge_go_imports,
    ),
    file="main.go",
    compile=f"sh {TOOLS}/build.sh",
    run="./main",
    proof="println({number})",
    empty=("package main\nfunc main() {", "}"),
    out_of_memory=r"out of memory",
    closing_braces=1,
    environment={"GOMAXPROCS": "1"},
    aliases=("golang", "go_test.go"),
    stop_words=("\nfunc ", "\n//", "\n/*"),
    missing_package=r"package \S+ is not in|no required module|cannot find package",
    multipl_e=Variant(
        stop_words=("\nfunc", "struct", "\n// "),
        prompt_start=r"package \w++_test\n",
        seconds=30,
        prepare_tests=_go_tests_with_entry,
        changed=lambda usual: replace(
            usual,
            file="main_test.go",
            compile=f"sh {TOOLS}/build_test.sh",
            failed_check=r"(?<=main_test\.go:)\d+: expected .*",
        ),
    ),
)

SWIFT = CommandLanguage(
    name="swift",
    syntax=Syntax(
        definition=r"(?:\bfunc|(?m:^)(?:let|var)) ++NAME\b",
        is_script=True,
        clashes=("functions", "types", "variables"),
        parameter_names=_BEFORE_A_TYPE,
    ),
    file="main.swift",
    compile=f"sh {TOOLS}/build.sh",
    run="./main",
    # Bound by hand, since an import for its sake would change what the sample can call.
    proof='@_silgen_name("write") func proctorWrite'
    "(_: Int32, _: UnsafePointer<Int8>, _: Int) -> Int\n"
    '_ = proctorWrite(2, "\\({number})", 18)',
    out_of_memory=r"failed to allocate|Could not allocate",
    environment={"SWIFT_BACKTRACE": "enable=no", "SWIFT_DETERMINISTIC_HASHING": "1"},
    bounded_address_space=True,
    stop_words=("\nfunc ", "\n/*", "\n//", "\nprint("),
    missing_package="no such module",
    multipl_e=Variant(stop_words=("\n}",), prompt_start=r"\n?(?:/// |extension )", seconds=5),
)

# `signed`, since contest programs redefine `int`.
_CPP_PROOF = """extern "C" signed __real_main(signed, char**, char**);
extern "C" signed proctor_print(signed, const char*, ...) asm("dprintf");
extern "C" signed __wrap_main(signed proctor_argc, char** proctor_argv, char** proctor_envp) {{
    signed proctor_status = __real_main(proctor_argc, proctor_argv, proctor_envp);
    proctor_print(2, "%lu", {number}ul);
    return proctor_status;
}}"""
CPP = CommandLanguage(
    name="cpp",
    syntax=Syntax(
        definition=r"[\w>&*][ \t\n&*]++NAME\s*+\([^;{}]{0,2000}+\{",
        strings=rf"""R"(?P<tag>\w{{0,16}})\((?s:.*?)(?:\)(?P=tag)"|\Z)|{LONG_STRING}|{_CHARACTER}""",
        main=r"\b(?:int|signed|int32_t|auto|void)\s++main\s*+\(",
        starts_at_main=True,
        has_headers=True,
        needs_semicolons=True,
        parameter_names=r"\bconst\b|&|\bstd::|(?<=[>&*\s])\w++(?=\s*+,)",
        has_unwanted_lines=False,
    ),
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
    missing_package=r"fatal error: \S+: No such file",
    multipl_e=Variant(stop_words=("\n}",), prompt_start=r"#include<assert\.h>\n"),
)

# The tests have a module to themselves, so they and the sample may import the same name.
_RUST_PROOF = """use super::*;
pub fn proctor_run() -> std::process::ExitCode {{ std::process::Termination::report(main()) }}
}}
fn main() -> std::process::ExitCode {{
    let status = proctor_tests::proctor_run();
    eprint!("{{}}", std::hint::black_box({number}u64));
    status
}}"""
RUST = CommandLanguage(
    name="rust",
    syntax=Syntax(
        definition=r"\bfn\s++NAME\b",
        strings=rf"""\br(?P<tag>#{{0,9}})"(?s:.*?)(?:"(?P=tag)|\Z)|{LONG_STRING}|{_CHARACTER}""",
        main=r"\bfn\s++main\s*+\(",
        starts_at_main=True,
        needs_semicolons=True,
        clashes=("types",),
        has_unwanted_lines=False,
        imports_clash_with="prompt",
    ),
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
    missing_package="unresolved import|can't find crate",
    # A panic is spread over several lines, and names a thread that differs from run to run.
    rewrites={
        r"(?m)^thread '.*' (?:\(\d++\) )?(panicked at .*:)\n": r"\1 ",
        r"\n(?:  (?=left: )| (?=right: ))": ", ",
    },
    test_attribute="#[test]",
    multipl_e=Variant(stop_words=("\n}",), prompt_start="//|use std::", seconds=5),
)

COMPILED = (JAVA, KOTLIN, SCALA, CSHARP, GO, SWIFT, CPP, RUST)
