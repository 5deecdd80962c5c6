"""The languages whose programs are run from their source."""

import re
from dataclasses import replace

from proctor.languages.commands.command_language import (
    TOOLS,
    CommandLanguage,
    Variant,
    WarmCompiler,
)
from proctor.languages.commands.syntax import LONG_STRING, SLASH_COMMENTS, STRINGS, Syntax

_HASH_COMMENTS = r"(?<![$\\])#[^\n]*+"
_REGEX_LITERAL = (
    r"(?:(?<=[(,=:!&|?])|(?<=\breturn)) ?/(?![*/])"
    r"(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,100}+\]){1,200}+/"
)
_BETWEEN_SLASHES = r"(?:[^/\\\n]|\\.){0,200}+/"
_PATTERN_AFTER_TILDE = rf"(?<=~) ?(?:(?:s|tr|y)/{_BETWEEN_SLASHES}|m?/){_BETWEEN_SLASHES}"
_HERE_DOCUMENT = (
    r"""(?<!<)<<-? ?['"]?(?P<word>[A-Z_]{2,40}+)['"]?(?s:.*?)(?:\n\t*+(?P=word)\b|\Z)"""
)
_PERL_STRINGS = f"{_PATTERN_AFTER_TILDE}|{_REGEX_LITERAL}|{STRINGS}"
_MODULE_IMPORT = re.compile(
    r"""^import\s++(?P<type>type\s++(?!from\b))?"""
    r"(?:(?P<names>(?:[\w$]++\s*+,\s*+)?(?:\*\s*+as\s++[\w$]++|\{[\w$,\s]*+\}|[\w$]++))"
    r"\s*+(?:from\s*+|=\s*+require\())?"
    r"""(?P<module>['"][^'"\n]++['"])\)?""",
    re.MULTILINE,
)
_EXPORT = re.compile(r"^export\s*+\{[^{}]{0,2000}+\}|^export (?:default )?", re.MULTILINE)
_NODE_DECLARATION = re.compile(
    r"^;?(?:async )?(?:function\*?|class|enum|const|let|var) ++(\w++|[{\[][^=;]{0,2000}+)",
    re.MULTILINE,
)
_STRICT_MODE = re.compile(rf"""(?:\s++|{SLASH_COMMENTS})*+['"]use strict['"]""")
# It runs before the sample, and gives the function that later calls the tests with their own
# `require` and `console`. A sample's declarations are hoisted, so it uses no name of the file's.
_NODE_GUARD = """const proctor_run = (0).constructor.constructor(`
    const main = process.mainModule, usual = main.require("module").createRequire(main.filename);
    const assert = usual("assert"), real = console, { Proxy, Object: { assign } } = globalThis;
    for (const one of [assert, assert.strict]) for (const name of Object.keys(one))
        Object.defineProperty(one, name, { writable: false, configurable: false });
    const kept = { __proto__: null, assert, "node:assert": assert };
    kept["assert/strict"] = kept["node:assert/strict"] = assert.strict;
    return (tests, check = real.assert = assert.ok) => tests(
        assign((name) => kept[name] || usual(name), usual),
        new Proxy(real, {
            get: (_, name) => name === "assert" ? check : real[name],
            set: (_, name, value) => (name === "assert" ? check = value : real[name] = value, true),
        }));
`)();""".replace("\n", "")  # On the sample's first line, so that its lines keep their numbers.


def _stubs(program: str, null: str, new_object: str) -> tuple[str, str]:
    return program.replace("ANSWER", null), program.replace("ANSWER", new_object)


def _in_a_scope(source: str, tests: str) -> str:
    """JavaScript's or TypeScript's tests in a function, so that their names are their own.

    The sample still sees those that it uses and does not declare, such as a `ListNode`.
    """
    tests = _as_commonjs(tests)
    code = JAVASCRIPT.syntax.blanked(source)
    declared = re.findall(
        r"\w++", " ".join(_NODE_DECLARATION.findall(JAVASCRIPT.syntax.blanked(tests)))
    )
    assigned = set(re.findall(r"\b(\w++)\s*+=(?![=>])", code))
    lent = sorted(JAVASCRIPT.syntax.words_in(source).intersection(declared) - assigned)
    getters = "".join(
        f'Object.defineProperty(globalThis, "{name}", {{ configurable: true, get: () => {name} }});'
        for name in lent
        if name.isidentifier()
    )
    source = re.sub(r"\A#!", "//", source)
    head = ('"use strict";' if _STRICT_MODE.match(source) else "") + _NODE_GUARD
    scope = f"(require, console) => (() => {{ {getters}\n{tests}\n}})()"
    return f"{head}{source}\n;proctor_run({scope});"


def _as_commonjs(code: str) -> str:
    """A function may hold no `import` or `export`, and neither may a file that Node runs."""
    visible = JAVASCRIPT.syntax.blanked(code)

    def is_code(found: re.Match[str]) -> bool:
        return visible[found.start()] != " "

    code = _EXPORT.sub(lambda found: " " * len(found[0]) if is_code(found) else found[0], code)
    return _MODULE_IMPORT.sub(lambda found: _required(found) if is_code(found) else found[0], code)


def _required(found: re.Match[str]) -> str:
    if found["type"]:
        return ""
    module = f"require({found['module']})"
    whole, brace, members = (found["names"] or "").partition("{")
    targets = re.findall(r"[\w$]++", re.sub(r"\*\s*+as\b", "", whole))
    if brace:
        members = re.sub(r"\btype\s++\w++(?:\s++as\s++\w++)?\s*+,?", "", members)
        targets.append(brace + re.sub(r"\bas\b", ":", members))
    # With `var`, a name may be imported twice.
    return "".join(f"var {target} = {module};" for target in targets) or f"{module};"


_NODE = "node --max-old-space-size={memory} main.js"
_NODE_ASSERTION = r"AssertionError \[ERR_ASSERTION\]: .*"
JAVASCRIPT: CommandLanguage = CommandLanguage(
    name="javascript",
    syntax=Syntax(
        definition=r"(?:\bfunction\*?|(?m:^) ?(?:export )?(?:const|let|var)) ++NAME\b",
        strings=f"{_REGEX_LITERAL}|{STRINGS}",
        is_script=True,
        unused_imports_fail=True,
    ),
    file="main.js",
    run=_NODE,
    piped_source_flags="--preserve-symlinks-main",
    proof='require("fs").writeSync(2, "{0}" + "{1}");',
    # The check's own message uses an `x` that does not exist.
    failed_check=r"Error at \d+th assert statement",
    not_compiled=r"SyntaxError: .*(?=\n\s+at .*(wrapSafe|[cC]ompileFunction))",
    out_of_memory=r"heap out of memory|allocation failed|Invalid string length",
    environment={"NODE_PATH": "/usr/share/nodejs"},
    stack_flag="--stack-size={kib}",
    aliases=("js", "node", "nodejs"),
    stubs=_stubs(
        "Object.setPrototypeOf(globalThis, new Proxy(Object.getPrototypeOf(globalThis), {"
        " has: () => true, get: (known, name) => name in known ? known[name] : () => ANSWER }));",
        "null",
        "({})",
    ),
    stop_words=("\nfunction ", "\n/*", "\n//", "\nconsole.log", "\nmodule.exports"),
    missing_package="Cannot find module",
    prepare_sample=_as_commonjs,
    scope_tests=_in_a_scope,
    multipl_e=Variant(
        stop_words=("\nfunction ", "\n/*", "\n//", "\nconsole.log"),
        prompt_start="//",
        seconds=5,
        changed=lambda usual: replace(usual, failed_check=_NODE_ASSERTION),
    ),
)

_TSC = f"node {TOOLS}/transpile.js"
TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    file="main.ts",
    compile=_TSC,
    warm_compiler=WarmCompiler(f"node --stack-size=300 {TOOLS}/transpile.js --warm", _TSC),
    # Only mxeval's published figures call for ES5, where a loop over a Set does nothing.
    own_compile_flags="--es2022",
    run=_NODE.replace("main.js", f"--require {TOOLS}/preload.js main.js"),
    proof=f'require("{TOOLS}/preload.js").writeToStderr("{{0}}" + "{{1}}");',
    failed_check=CommandLanguage.failed_check,
    aliases=("ts",),
    stop_words=("\nconst ", "\nfunction ", "\n/*", "\n//", "\nconsole.log", "\nexport "),
    prepare_sample=None,
    multipl_e=Variant(
        stop_words=("\nfunction ", "\n/*", "\n//", "\nclass"),
        prompt_start="//",
        changed=lambda usual: replace(
            usual, compile=f"{_TSC} --check", failed_check=_NODE_ASSERTION
        ),
    ),
)

# Test::Unit would run the tests only as Ruby exits, and report them on stdout.
_RUBY_UNIT_PROOF = """require "stringio"
proctor_log = StringIO.new
proctor_passed = !defined?(Test::Unit::AutoRunner) ||
  Test::Unit::AutoRunner.run(false, nil, []) {{ |one| one.runner_options[:output] = proctor_log }}
STDERR.write(proctor_passed ? "{0}" + "{1}" : proctor_log.string)
exit(proctor_passed)"""
RUBY = CommandLanguage(
    name="ruby",
    syntax=Syntax(
        definition=r"\bdef ++NAME\b",
        strings=_PERL_STRINGS,
        comments=_HASH_COMMENTS,
        closed_by_end="def ",
        open_function=r"^def \w.*+(?:\n[ \t]*+#.*+)*+",
        is_script=True,
        clashes=("functions",),  # A class may be opened again.
    ),
    file="main.rb",
    run="ruby main.rb",
    proof='STDERR.write("{0}" + "{1}")',
    failed_check=r"Error at test case \d+",
    not_compiled=r"\Amain\.rb:\d+: (?!in `|warning).*|.*\(SyntaxError\)"
    r"|main\.rb:\d+: syntax error.*",
    out_of_memory=r"NoMemoryError|failed to allocate memory",
    bounded_address_space=True,
    stack_variable="RUBY_THREAD_VM_STACK_SIZE",
    aliases=("rb",),
    stubs=_stubs("def self.method_missing(*) ANSWER end", "nil", "Object.new"),
    stop_words=("\ndef ", "\nclass ", "\n#", "\nputs "),
    missing_package="cannot load such file",
    multipl_e=Variant(
        stop_words=("\nclass", "\ndef", "\n#", "\n\n"),
        prompt_start=r"(?:#.*\n)++def \w++\([\w, ]*+\)\n",
        changed=lambda usual: replace(
            usual,
            proof=_RUBY_UNIT_PROOF,
            failed_check=r".*expected but was.*|\d+ assertions, [1-9]\d* failures",
            rewrites={r"(?<=expected but was)\n": " ", r"(?m)^Error: test\w*+\(\w++\):\s*+": ""},
        ),
    ),
)

PERL = CommandLanguage(
    name="perl",
    syntax=Syntax(
        definition=r"\bsub ++NAME\b",
        strings=_PERL_STRINGS,
        comments=_HASH_COMMENTS,
        open_function="= @_;",
        is_script=True,
        clashes=("functions",),
    ),
    file="main.pl",
    run="perl main.pl",
    proof=';print STDERR "{0}" . "{1}";',
    not_compiled=r"(syntax error at|Can't find string terminator|Missing right curly"
    r"|Unrecognized character|Illegal declaration).*|.* not terminated at .*"
    r"|.*(due to|had) compilation errors.*|.*compilation aborted.*",
    out_of_memory=r"Out of memory",
    environment={"PERL_HASH_SEED": "0", "PERL_PERTURB_KEYS": "0"},
    bounded_address_space=True,
    aliases=("pl",),
    stubs=_stubs("sub AUTOLOAD { return ANSWER; }", "undef", "{}"),
    stop_words=("\nsub ", "\n#", "\nprint "),
    missing_package=r"Can't locate \S+ in @INC",
    multipl_e=Variant(
        stop_words=("\nsub", "\n#", "\n\n"),
        prompt_start=r"(?:#.*\n)++sub \w++ \{\n",
        # A check that fails exits with 1, and prints nothing.
        changed=lambda usual: replace(
            usual,
            before_tests='END { print STDERR "A check failed." if $? == 1 }',
            failed_check="A check failed",
        ),
    ),
)


def _multipl_e_php(usual: CommandLanguage) -> CommandLanguage:
    """Two faults that read as a compiler's come only as it runs."""
    in_eval = r".*eval\(\)'d code"
    in_second_call = r"Cannot redeclare .*:(\d+)\) in .* line \1\b"  # Of a nested function.
    not_compiled = rf"(?!\w+ error: (?:{in_eval}|{in_second_call}))(?:{usual.not_compiled})"
    return replace(usual, failed_check="Test failed!", not_compiled=not_compiled)


PHP = CommandLanguage(
    name="php",
    syntax=Syntax(
        definition=r"\bfunction[ &]++NAME\b",
        comments=f"{_HASH_COMMENTS}|{SLASH_COMMENTS}",
        opening_tag="<?php",
        is_script=True,
        needs_semicolons=True,
        calls_by_string=True,
        imports_clash_with="tests",
    ),
    file="main.php",
    run="php -d display_errors=stderr -d log_errors=0 -d memory_limit={memory}M main.php",
    proof='fwrite(STDERR, "{0}" . "{1}");',
    empty=("<?php", ""),
    failed_check=r"Error at \d+th assert statement",
    not_compiled=r"Parse error: .*|Fatal error: (?!Uncaught|Allowed memory|Out of memory).*",
    out_of_memory=r"Allowed memory size|Out of memory",
    own_run_flags="-d zend.assertions=1",
    # Run as a file, it would have the pipe's folder as its `__DIR__`.
    piped_source_flags=r"""-r 'eval(preg_replace("/^\?><\?php/", "", "?>" ."""
    """ file_get_contents("php://fd/" . basename(readlink($argv[1])))));'""",
    rewrites={r"Command line code\(1\) : eval\(\)'d code": "main.php"},
    stop_words=("\nfunction ", "\n/*", "\n//", "\n?>", "\necho "),
    missing_package="Failed opening required",
    multipl_e=Variant(
        stop_words=("\nfunction", "\n?>", "\n//", "\n#"),
        prompt_start=r"<\?php\n//",
        changed=_multipl_e_php,
    ),
)

BASH = CommandLanguage(
    name="bash",
    syntax=Syntax(
        definition=r"\bfunction ++NAME\b|\bNAME ?\(\s*+\)",
        strings=rf"\\.|{_HERE_DOCUMENT}|{LONG_STRING}|\$'(?s:[^'\\]|\\.)*+'?|'[^']*+'?",
        comments=r"(?<![^\s;])#[^\n]*+",
        is_script=True,
        is_shell=True,
        has_unwanted_lines=False,
    ),
    file="main.sh",
    run="bash main.sh",
    piped_source_flags="""-c '. "$0"'""",
    proof='proctor_status=$?; builtin printf %s%s {0} {1} >&2; exit "$proctor_status"',
    empty=("", ":"),
    failed_check=r"Check failed: .*",
    not_compiled=r"(?m)^main\.sh: line \d+: (?:syntax error(?: near|: unexpected| in cond)"
    r"|unexpected (?:EOF|token|argument)|conditional binary operator expected).*",
    out_of_memory=r"x(?:m|re)alloc: .*cannot allocate.*",
    # A comparison that fails prints nothing by itself.
    before_tests="trap '[[ $? = 0 ]] ||"
    """ echo "Check failed: ${proctor_check-$BASH_COMMAND}" >&2' EXIT""",
    # Unlike `set -e`, this does not reach into the sample's functions.
    before_own_tests="trap 'proctor_code=$? proctor_check=$BASH_COMMAND; exit $proctor_code' ERR",
    bounded_address_space=True,
    aliases=("sh", "shell"),
    stubs=_stubs("command_not_found_handle() { ANSWER; }", "false", "echo object"),
    stop_words=("\n#", "\necho "),
    final_exit=r"(?m)^exit\b[^\n]*+\s*+\Z",
    multipl_e=Variant(stop_words=("\n}",), prompt_start="#!/bin/bash\n"),
)

_LONG_BRACKETS = r"\[(?P<LEVEL>={0,9})\[(?s:.*?)(?:\](?P=LEVEL)\]|\Z)"
# A module ends by returning what it exports, and no statement may follow that.
_LUA_EXPORTS = re.compile(r"^return\s*+(?:[\w.]++|\{[^{}]{0,2000}+\})[\s;]*+\Z", re.MULTILINE)
# Tests may end with `return`, or with `os.exit(luaunit.LuaUnit.run())`. So they are in a function,
# and have an `os.exit` of their own.
_LUA_PROOF = """end
local function proctor_exit(status)
    local passed = status == nil or status == true or status == 0
    io.stderr:write(passed and "{0}" .. "{1}" or "Assertion failed: the tests reported a failure")
    os.exit(passed)
end
proctor_tests(setmetatable({{exit = proctor_exit}}, {{__index = os}}))
proctor_exit()"""


def _without_lua_exports(code: str) -> str:
    found = _LUA_EXPORTS.search(LUA.syntax.blanked(code))
    return code[: found.start()] if found else code


def _multipl_e_lua(usual: CommandLanguage) -> CommandLanguage:
    """LuaUnit says on stdout why a test failed. Called by itself, the test raises that error."""
    again = "if not passed and test_humaneval then test_humaneval() end\n    io.stderr"
    rewrites = usual.rewrites | {r"\n(?=actual: )": ", "}
    return replace(usual, proof=usual.proof.replace("io.stderr", again), rewrites=rewrites)


LUA: CommandLanguage = CommandLanguage(
    name="lua",
    syntax=Syntax(
        definition=r"\bfunction ++NAME\b|(?m:^)(?:local )?NAME ?= ?function\b",
        strings=_LONG_BRACKETS.replace("LEVEL", "quoted") + f"|{STRINGS}",
        comments="--" + _LONG_BRACKETS.replace("LEVEL", "remark") + r"|--[^\n]*+",
        modifiers="local",
        closed_by_end="(?:local )?function ",
        open_function=r"^(?:local )?function [\w.:]++ ?\([^()]*+\)(?:\s*+--.*+)*+",
        is_script=True,
        clashes=("functions",),
    ),
    file="main.lua",
    run="lua5.4 main.lua",
    proof=_LUA_PROOF,
    before_tests="local function proctor_tests(os, ...)",
    # Only the traceback tells a failed `assert` from any other error, and both from bad syntax.
    rewrites={
        r"(?m)^lua5\.4: ((?s:.){0,2000}?)\nstack traceback:\n\t\[C\]: in function 'assert'": (
            r"Assertion failed: \1"
        ),
        r"(?m)^lua5\.4: (?=(?s:.){0,2000}?\nstack traceback:)": "error: ",
    },
    failed_check="LuaUnit test FAILURE: .*",
    not_compiled=r"(?m)^lua5\.4: main\.lua:\d+: .*",
    out_of_memory="not enough memory",
    missing_package=r"module '\S+' not found",
    bounded_address_space=True,
    prepare_sample=_without_lua_exports,
    stubs=_stubs(
        "setmetatable(_G, {__index = function() return function() return ANSWER end end})",
        "nil",
        "{}",
    ),
    stop_words=("\nlocal ", "\nfunction ", "\n--", "\nprint("),
    multipl_e=Variant(
        stop_words=("\nlocal", "\nfunction", "\n--", "\n\n"),
        prompt_start=r"(?:--.*\n)++local function ",
        changed=_multipl_e_lua,
    ),
)

INTERPRETED = (JAVASCRIPT, TYPESCRIPT, RUBY, PERL, PHP, BASH, LUA)
