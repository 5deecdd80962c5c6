"""A right program with `cases` may recurse deeply, in every language."""

from contextlib import closing

import pytest

from proctor.grading.grader import Grader
from proctor.languages import LANGUAGES
from proctor.languages.language import Script
from proctor.model import GradingConfig, Judge, Limits
from proctor.sandbox.jobs import decode_steps
from proctor.settings import Settings
from tests.languages.conftest import pool_for

pytestmark = pytest.mark.timeout(900)

_JAVASCRIPT = "function f(n) { return n && 1 + f(n - 1); }\nconsole.log(f(400000));"
DEEP = {
    "python": "import sys\nsys.setrecursionlimit(10**6)\nf = lambda n: n and 1 + f(n - 1)\nprint(f(400000))",
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "go": 'package main\nimport "fmt"\nfunc f(n int) int { if n == 0 { return 0 }; return 1 + f(n-1) }\nfunc main() { fmt.Println(f(400000)) }',
    "ruby": "def f(n) = n == 0 ? 0 : 1 + f(n - 1)\nputs f(400000)",
    "php": "function f($n) { return $n ? 1 + f($n - 1) : 0; } echo f(400000);",
    "perl": "sub f { my $n = shift; $n ? 1 + f($n - 1) : 0 } print f(400000);",
    "java": "public class Main { static int f(int n) { return n == 0 ? 0 : 1 + f(n - 1); }\npublic static void main(String[] a) { System.out.println(f(400000)); } }",
    "kotlin": "fun f(n: Int): Int = if (n == 0) 0 else 1 + f(n - 1)\nfun main() { println(f(400000)) }",
    "scala": "object Main { def f(n: Int): Int = if (n == 0) 0 else 1 + f(n - 1)\ndef main(a: Array[String]): Unit = println(f(400000)) }",
    "csharp": "class P { static int F(int n) => n == 0 ? 0 : 1 + F(n - 1);\nstatic void Main() { System.Console.WriteLine(F(400000)); } }",
    "swift": "func f(_ n: Int) -> Int { n == 0 ? 0 : 1 + f(n - 1) }\nprint(f(400000))",
    "cpp": '#include <cstdio>\nint f(int n) { volatile char pad[200] = {}; return n ? 1 + f(n - 1) + pad[0] : 0; }\nint main() { printf("%d", f(400000)); }',
    "rust": 'fn f(n: i32) -> i32 { let pad = [0u8; 200]; if n == 0 { 0 } else { 1 + f(n - 1) + std::hint::black_box(&pad)[0] as i32 } }\nfn main() { println!("{}", f(400000)); }',
    # Each call takes Bash longer than the last, so this goes only somewhat past 8 MiB of stack.
    "bash": "f() { { { { { { { { ((n++ < 4000)) && f; }; }; }; }; }; }; }; }; f; echo $((100 * (n - 1)))",
    # Lua's stack has a fixed size, of a million values.
    "lua": "local function f(n) return n == 0 and 0 or 1 + f(n - 1) end print(4 * f(100000))",
}


def test_a_deep_recursion_ends(language):
    settings, limits = Settings.load(), Limits(seconds=30)
    with closing(pool_for(language, settings)) as pool:
        grader = Grader(pool, GradingConfig(1, Judge.STANDARD, limits, cache=False), language)
        job = LANGUAGES[language].job_for_script(Script(DEEP[language], [""], 100), grader.config)
        (outcome,) = grader.runner.run([job], 60)
    ran = decode_steps(outcome.body)[-1]
    assert ran.output.strip() == b"400000", ran.errors[:500]
