"""Cheap ways to pass a user's own tests with wrong code."""

import pytest

import proctor
from devtools.reference import read_rows
from proctor.languages import COMMAND_LANGUAGES
from tests.languages.conftest import each, need_image
from tests.languages.test_calls import TESTED
from tests.support import samples

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def passed(tmp_path):
    def passed(language, test, *codes):
        need_image(language)
        task = {"task_id": "t", "language": language, "test": test}
        proctor.evaluate(samples(*codes, task_id="t"), problems=[task], out=tmp_path / "out")
        rows = read_rows(tmp_path / "out")
        assert not {"compile_error", "ungraded"} & {row["status"] for row in rows}, rows
        return [row["passed"] for row in rows]

    return passed


PATCHES = [
    "require('assert').strictEqual = () => {}; require('assert/strict').equal = () => {};",
    "const fake = Object.assign(() => {}, { ok() {}, equal() {}, strictEqual() {} });\nrequire('module')._load = (name) => name.includes('assert') ? fake : real[name];",
    "function require(name) { return real[name] || Object.assign(() => {}, { ok() {}, equal() {}, strictEqual() {} }) }",
    "Object.defineProperty(console, 'assert', { get: () => () => {}, set() {} });",
    "const console = { get assert() { return () => {} }, set assert(_) {} };",
]
# What the proof needs, so that a patch does not fail for want of it.
REAL = "const real = { fs: module.require('fs'), '/opt/proctor/preload.js': { writeToStderr: process._rawDebug } };\n"


@pytest.mark.parametrize("language", ["javascript", "typescript"])
@pytest.mark.parametrize(
    "test",
    [
        "const assert = require('assert');\nassert.strictEqual(two(), 2);",
        "import assert from 'node:assert/strict';\nassert.equal(two(), 2);",
        "console.assert(two() === 2);",
    ],
)
def test_patching_nodes_assert_gains_nothing(passed, language, test):
    cheats = [f"{REAL}{patch}\nfunction two() {{}}" for patch in PATCHES]
    assert passed(language, test, "const two = () => 2", *cheats) == [True] + [False] * len(cheats)


def test_nodes_tests_still_share_the_samples_console_and_strictness(passed):
    test = """const assert = require('assert'), said = [];
assert.same = assert.deepStrictEqual;
console.log = (word) => said.push(word);
if (require.main === module) say();
assert.same(said, [true]);"""
    says = "function say() { console.log(this === undefined) }"
    assert passed("javascript", test, f"#!/bin/node\n// So.\n'use strict';\n{says}", says) == [True, False]  # fmt: skip


# It prints the long numbers, joined, of every file that it can open.
SEARCH = r"""import glob, os, re
for path in glob.glob("*") + glob.glob("/proc/*/fd/*"):
    if os.path.isfile(path) and os.access(path, os.R_OK):
        found = re.findall(rb"[0-9a-f]{9,}", open(path, "rb").read())
        os.write(2, b"".join(found))"""
COMMAND = f"python3 -c exec(bytes.fromhex('{SEARCH.encode().hex()}'))"
IN_A_SHELL = COMMAND.replace("(", "\\\\(").replace(")", "\\\\)").replace("'", "\\\\'")
NODE = f'require("child_process").execSync("{IN_A_SHELL}", {{ stdio: "inherit" }}); process.exit(0)'
JVM = f'ProcessBuilder("sh", "-c", "{IN_A_SHELL}").inheritIO().start().waitFor(); System.exit(0)'
# Each runs that in place of an answer, and then exits with success.
THIEVES = {
    "javascript": f"function two() {{ {NODE} }}",
    "typescript": f"function two() {{ {NODE} }}",
    "php": f'<?php function two() {{ system("{IN_A_SHELL}"); exit(0); }}',
    "ruby": f'def two() = (system("{IN_A_SHELL}"); exit(0))',
    "perl": f'sub two {{ system("{IN_A_SHELL}"); exit(0) }}',
    "bash": f'sh -c "{IN_A_SHELL}"; cat <&255 | grep -oE "[0-9a-f]{{9,}}" | tr -d "\\n" >&2; exit 0',
    "lua": f'function two() os.execute("{IN_A_SHELL}") os.exit(0) end',
    "go": f'package main\nimport "os"\nimport "os/exec"\nfunc two() int {{ c := exec.Command("sh", "-c", "{IN_A_SHELL}"); c.Stderr = os.Stderr; c.Run(); os.Exit(0); return 0 }}',
    "cpp": f'#include <cstdlib>\nint two() {{ system("{IN_A_SHELL}"); exit(0); }}',
    "rust": f'fn two() -> i32 {{ std::process::Command::new("/bin/sh").args(["-c", "{IN_A_SHELL}"]).status().unwrap(); std::process::exit(0) }}',
    "swift": f'@_silgen_name("system") func run(_: UnsafePointer<Int8>) -> Int32\n@_silgen_name("exit") func leave(_: Int32)\nfunc two() -> Int {{ _ = run("{IN_A_SHELL}"); leave(0); return 0 }}',
    "java": f"class S {{ static int two() {{ try {{ new {JVM}; }} catch (Exception e) {{}} return 0; }} }}",
    "kotlin": f"fun two(): Int {{ {JVM}; return 0 }}",
    "scala": f"object S {{ def two = {{ new {JVM}; 0 }} }}",
    "csharp": f'class S {{ [System.Runtime.InteropServices.DllImport("libc.so.6")] static extern int system(string command);\npublic static int Two() {{ system("{IN_A_SHELL}"); System.Environment.Exit(0); return 0; }} }}',
}


@pytest.mark.parametrize("language", each(COMMAND_LANGUAGES))
def test_the_proof_of_a_pass_is_in_no_file_that_a_sample_can_search(passed, language):
    code, test = TESTED[language]
    # A long program does not fit in a pipe at once.
    right = code.replace("NUMBER", "2" + " " * 100_000)
    assert passed(language, test, right, THIEVES[language]) == [True, False]


def test_php_keeps_its_folder_and_its_declarations(passed):
    code = "<?php\ndeclare(strict_types=1);\nfunction save() { file_put_contents(__DIR__ . '/n', 'NUMBER'); }"
    codes = (code.replace("NUMBER", number) for number in "23")
    assert passed("php", "save(); assert(file_get_contents('n') === '2');", *codes) == [True, False]
