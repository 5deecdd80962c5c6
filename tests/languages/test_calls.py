"""Programs on standard input, and samples with their own tests, in each language."""

import httpx
import pytest

import proctor
from devtools.reference import read_rows
from tests.languages.conftest import each, need_image
from tests.support import samples

pytestmark = pytest.mark.timeout(900)

# Each prints twice the number that it reads.
DOUBLES = {
    "python": "print(2 * int(input()))",
    "java": "package a;\nimport java.util.*; public class Solution {\nstatic class Inner {}\n public static void main(String[] a) { System.out.println(2 * new Scanner(System.in).nextInt()); } }",
    "javascript": "console.log(2 * require('fs').readFileSync('/dev/stdin', 'utf8'))",
    "typescript": "for (const n of new Set<string>([require('fs').readFileSync(0, 'utf8')])) console.log(2 * +n)",
    "go": 'package main\nimport "fmt"\nfunc main() { var n int; fmt.Scan(&n); fmt.Println(2 * n) }',
    "ruby": "puts 2 * gets.to_i",
    "php": "echo 2 * (int) fgets(STDIN), PHP_EOL;",
    "perl": 'print 2 * <STDIN>, "\\n";',
    "csharp": "class P { static void Main() { System.Console.WriteLine(2 * int.Parse(System.Console.ReadLine())); } }",
    "kotlin": "import kotlin.math.abs\nprintln(2 * abs(readln().toInt()))",
    "scala": "object Twice { def main(a: Array[String]): Unit = println(2 * scala.io.StdIn.readInt()) }",
    "swift": "print(2 * Int(readLine()!)!)",
    "cpp": "#include <iostream>\nint main() { int n; std::cin >> n; std::cout << 2 * n << std::endl; }",
    "rust": 'fn main() { let mut s = String::new(); std::io::stdin().read_line(&mut s).unwrap(); println!("{}", 2 * s.trim().parse::<i32>().unwrap()); }',
    "bash": "read n; echo $((2 * n))",
    "lua": "print(2 * io.read('n'))",
}
# A function that gives NUMBER, and the language's usual assertion that this is 2.
TESTED = {
    "python": ("def two(): return NUMBER", "assert two() == 2"),
    "java": ("public class S { static int two() { return NUMBER; } }", "import java.util.*;\npublic class Main { public static void main(String[] a) { assert S.two() == 2; } static void after() {} }"),
    "javascript": ("const two = () => NUMBER", "console.assert(two() === 2)"),
    "typescript": ("const two = (): number => NUMBER", "console.assert(two() === 2)"),
    "go": ('package main\nimport "fmt"\nfunc two() int { return NUMBER }\nfunc main() { fmt.Print(1) }', 'import "errors"\nfunc main() { if two() != 2 { panic(errors.New("AssertionError")) } }'),
    "ruby": ("def two() = NUMBER", "raise 'AssertionError' unless two == 2"),
    "php": ("<?php function two() { return NUMBER; } ?>", "<?php assert(two() == 2); ?>"),
    "perl": ("sub two { NUMBER }", "two() == 2 or die 'AssertionError'"),
    "csharp": ("class S { public static int Two() => NUMBER; }", "class P { static void Main() { System.Diagnostics.Debug.Assert(S.Two() == 2); } }"),
    "kotlin": ("fun two() = NUMBER", "fun main() { assert(two() == 2) }"),
    "scala": ("object S { def two = NUMBER }", "object Main extends App { assert(S.two == 2) }"),
    "swift": ("func two() -> Int { NUMBER }", "assert(two() == 2)"),
    "cpp": ("int two() { return NUMBER; }", "#include <cassert>\nint main() { assert(two() == 2); return 0; }"),
    "rust": ("use std::cmp::max;\nfn two() -> i32 { max(0, NUMBER) }", "use std::cmp::max;\nfn main() -> Result<(), ()> { assert_eq!(two(), max(1, 2)); Ok(()) }"),
    "bash": ("two() { local n=0; ((n++)); echo NUMBER; }", "two\n[[ $(two) = 2 ]]\necho done\nexit 0"),
    "lua": ("local function two() return NUMBER end", "assert(two() == 2)"),
}  # fmt: skip
FUSION_NAMES = {"javascript": "nodejs", "kotlin": "kotlin_script"}


def test_calls_in_each_language(language, stack):
    stack.serve()
    asked = {"code": DOUBLES[language], "language": FUSION_NAMES.get(language, language)}
    asked |= {"stdin": "21\n", "compile_timeout": 100}
    reply = httpx.post(f"{stack.url}/run_code", json=asked, timeout=200).json()
    assert (reply["status"], reply["run_result"]["stdout"]) == ("Success", "42\n"), reply

    cases = [{"stdin": "1\n", "stdout": "2"}, {"stdin": "2\n", "stdout": "5"}]
    code, test = TESTED[language]
    rows = [
        {"code": f"```{language}\n{DOUBLES[language]}\n```", "cases": cases},
        {"code": DOUBLES[language] + "\n) (", "cases": cases},
        *({"code": code.replace("NUMBER", number), "test": test} for number in "23"),
    ]
    with proctor.Client(stack.url) as client:
        results = client.grade([row | {"language": language} for row in rows])
    assert [(row["status"], row.get("tests_passed")) for row in results] == [
        ("wrong_answer", 1),
        ("compile_error", 0),
        ("passed", None),
        ("wrong_answer", None),
    ], results


def test_a_users_own_tasks_run_with_assertions_on(language):
    code, test = TESTED[language]
    # In a task, the tests carry on the sample's file.
    test = (
        test.removeprefix("<?php")
        .removeprefix('import "errors"')
        .replace("import java.util.*;", "")
    )
    test = test.replace('errors.New("AssertionError")', '"AssertionError"').removesuffix("?>")
    code = code.replace("public class", "class").removesuffix("?>").partition("\nfunc main")[0]
    if language == "python":
        test = f"def check(two): {test}"
    task = {"task_id": "t", "prompt": "", "entry_point": "two", "language": language}
    completions = [code.replace('import "fmt"', "").replace("NUMBER", number) for number in "23"]
    report = proctor.evaluate(
        samples(*completions, task_id="t"), problems=[task | {"test": f"\n{test}"}], extract="none"
    )
    assert report.statuses == {"passed": 1, "wrong_answer": 1}


# Each needs a newer runtime than Debian 12's.
RECENT = {
    "go": 'package main\nimport "slices"\nfunc two() int { return slices.Max([]int{1, min(2, 3)}) }',
    "javascript": "const two = () => [3, 2].toSorted()[0]",
    "typescript": "const two = (): number => [3, 2].toSorted()[0]",
    "ruby": "def two() = Data.define(:n).new(2).n",
    "php": "<?php function two() { return array_find([1, 2], fn($n) => $n > 1); } ?>",
}


@pytest.mark.parametrize("language", each(RECENT))
def test_recent_library_functions_are_there(language):
    need_image(language)
    task = {"task_id": "t", "language": language, "test": TESTED[language][1]}
    report = proctor.evaluate([{"task_id": "t", "completion": RECENT[language]}], problems=[task])
    assert report.statuses == {"passed": 1}


@pytest.mark.thorough
def test_assertions_are_on_for_a_registered_set_whose_tests_close_the_function(stack):
    need_image("javascript")
    stack.serve()
    task = {"task_id": "t", "prompt": "function two() {\n", "entry_point": "two"}
    task |= {"language": "javascript", "test": "\n}\nconsole.assert(two() === 2)"}
    rows = samples("return 2", "return 3", task_id="t")
    with proctor.Client(stack.url) as client:
        client.add_benchmark("ours", [task])
        run = client.evaluate(rows, benchmark="ours", extract="none")
        for results in (
            client.results(run.id),
            client.grade(rows, benchmark="ours", extract="none"),
        ):
            assert [row["status"] for row in results] == ["passed", "wrong_answer"]


# A function that gives NUMBER, and tests of it that declare some of the same names.
CLASHES = {
    "javascript": [
        ("const assert = require('assert');\nconst two = () => NUMBER;\nassert.ok(two());", "const assert = require('assert');\nassert.equal(two(), 2);"),
        ("const { ok } = require('assert');\nlet n = NUMBER;\nfunction two() { return n }", "const { equal, ok } = require('assert');\nvar n = 2;\nok(two() === n);"),
        ("function same(n) { return n }\nfunction two() { return same(NUMBER) }", "function same(a, b) { console.assert(a === b) }\nsame(two(), 2)"),
        ("const assert = require('assert');\nconst two = () => new Box(NUMBER);", "const assert = require('assert');\nclass Box { constructor(n) { this.n = n } }\nassert.deepStrictEqual(two(), new Box(2));"),
        ("import assert from 'assert';\nexport function two() { return NUMBER }", "import assert, { equal as same } from 'assert';\nassert(two());\nsame(two(), 2);"),
    ],
    "typescript": [
        ("import * as assert from 'assert';\nexport const two = (): number => NUMBER;\nassert.ok(two());", "import * as assert from 'assert';\nassert.equal(two(), 2);"),
        ("const assert = require('assert');\nclass Box { n = NUMBER }\nconst two = () => new Box().n;", "declare var require: any;\nimport assert from 'assert';\nclass Box { n = 2 }\nassert.equal(two(), new Box().n);\nexport {};"),
    ],
    "go": [
        ("package main\ntype Box struct{ n int }\nfunc same(n int) int { return n }\nfunc two() Box { return Box{same(NUMBER)} }", 'type Box struct {\n\tn int\n}\nfunc same(a, b Box) bool { return a == b }\nfunc main() { if !same(two(), Box{2}) { panic("AssertionError") } }'),
    ],
    "cpp": [
        ("struct Box { int n; };\nint same(int n) { return n; }\nBox two() { return {same(NUMBER)}; }", "#include <cassert>\nstruct Box { int n = 0; };\nBox two();\nint same(int other) { return 2; }\nint main() { assert(two().n == same(0)); }"),
        ("int two() { return NUMBER; }", "#include <cassert>\nint two(int times) { return times * two(); }\nint main() { assert(two(2) == 4); }"),
    ],
    "php": [
        ("<?php\nuse Random\\Randomizer;\nfunction same($n) { return $n; }\nfunction two() { return array_map('same', [NUMBER])[0]; }", "use Random\\Randomizer;\nfunction same($a, $b) { assert($a == $b); }\nsame(two(), 2);"),
    ],
    "java": [
        ("class Box { int n = NUMBER; }\nclass S { static int two() { return new Box().n; } }\npublic class Main {\npublic static void main(String[] a) {}\n}", "class Box { int m = 2; }\npublic class Main { public static void main(String[] a) { assert S.two() == new Box().m; } }"),
    ],
    "rust": [
        ("struct Pair { n: i32 }\nfn two() -> Pair { Pair { n: NUMBER } }", "#[derive(Debug, PartialEq)]\nstruct Pair { n: i32 }\nfn main() { assert_eq!(two(), Pair { n: 2 }); }"),
    ],
    "ruby": [("def same(n) = n\ndef two() = same(NUMBER)", "def same(a, b) = a == b\nraise 'AssertionError' unless same(two, 2)")],
    "perl": [("sub same { $_[0] }\nsub two { same(NUMBER) }", "sub same { $_[0] == $_[1] }\nsame(two(), 2) or die 'AssertionError'")],
    "bash": [('same() { echo "$1"; }\ntwo() { echo "$(same NUMBER)"; }', 'same() { [[ $1 = "$2" ]]; }\nsame "$(two)" 2')],
    "lua": [("function same(n) return n end\nfunction two() return same(NUMBER) end", "function same(a, b) assert(a == b) end\nsame(two(), 2)")],
}  # fmt: skip


@pytest.mark.parametrize("language", each(CLASHES))
def test_a_sample_and_its_tests_may_declare_the_same_name(language, tmp_path):
    need_image(language)
    tasks, rows = [], []
    for name, (code, test) in enumerate(CLASHES[language]):
        tasks.append({"task_id": f"t{name}", "language": language, "test": test})
        rows += samples(*(code.replace("NUMBER", number) for number in "23"), task_id=f"t{name}")
    proctor.evaluate(rows, problems=tasks, out=tmp_path / "out")
    results = read_rows(tmp_path / "out")
    statuses = [row["status"] for row in results]
    assert statuses == ["passed", "wrong_answer"] * len(tasks), [row["detail"] for row in results]


@pytest.mark.thorough
def test_a_task_in_humanevals_layout_may_declare_the_samples_names_too():
    need_image("javascript")
    task = {"task_id": "t", "prompt": "function two() {\n", "entry_point": "two"}
    task |= {"language": "javascript", "test": "\nconst assert = require('assert');\n"}
    task["test"] += "assert.equal(two(), 2);"
    texts = [f"return {number};\n}}\nconst assert = require('assert');" for number in "23"]
    report = proctor.evaluate(samples(*texts, task_id="t"), problems=[task], extract="none")
    assert report.statuses == {"passed": 1, "wrong_answer": 1}


def test_rust_tests_that_would_never_run_are_refused():
    test = "#[test]\nfn is_two() { assert_eq!(two(), 2); }\nfn main() {}"
    task = {"task_id": "t", "language": "rust", "test": test}
    with pytest.raises(proctor.InputError, match="would never run"):
        proctor.evaluate(samples("fn two() -> i32 { 3 }", task_id="t"), problems=[task])
