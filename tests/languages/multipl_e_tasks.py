"""One small task in each of MultiPL-E's layouts, written for this project, with its samples."""

from typing import NamedTuple

NAME = "HumanEval_900_twice"


class Layout(NamedTuple):
    short_name: str
    prompt: str
    tests: str
    stop_tokens: list[str]
    # Bodies as a base model writes them, cut at a stop word.
    right: str
    wrong: str
    exits: str
    # A chat model's code: an import and a helper that it needs, and examples that would fail.
    reply: str

    @property
    def task(self):
        return {
            "name": NAME,
            "language": self.short_name,
            "prompt": self.prompt,
            "tests": self.tests,
            "stop_tokens": self.stop_tokens,
        }


_NODE_TESTS = "const assert = require('node:assert');\n\nfunction test() {\n  let candidate = twice;\n  assert.deepEqual(candidate(0),0);\n  assert.deepEqual(candidate(2),4);\n}\n\ntest();"
_NODE_EXAMPLES = "const assert = require('assert');\nconst n = twice(1);\nassert.equal(n, 7);\nfunction test() {\n  twice(3);\n}\ntest();"

LAYOUTS = {
    "cpp": Layout(
        "cpp",
        "#include<assert.h>\n#include<bits/stdc++.h>\n// Don't halve n.\nlong twice(long n) {\n",
        "}\nint main() {\n    auto candidate = twice;\n    assert(candidate(0) == 0);\n    assert(candidate(2) == 4);\n}\n",
        ["\n}"],
        "    return 2 * n;",
        "    return n;",
        "    exit(0);",
        "#define NDEBUG\n#include <vector>\nusing namespace std;\nusing Numbers = vector<long>;\nlong sum(Numbers);\nlong twice(long n) {\n    return sum({n, n, '}' - 125, 1'000 - 1000});\n}\nlong sum(Numbers all) { return accumulate(all.begin(), all.end(), 0L); }\nvoid test() { twice(); }\nint main()\n{\n    test();\n}\nstruct Last {};",
    ),
    "rust": Layout(
        "rs",
        "use std::collections::HashMap;\n\n/// Don't halve n.\nfn twice(n: isize) -> isize {\n",
        "}\n\nfn main() {\n    let candidate = twice;\n    assert_eq!(candidate(0), 0);\n    assert_eq!(candidate(2), 4);\n}\n",
        ["\n}"],
        "    2 * n",
        "    n",
        "    std::process::exit(0)",
        "use std::collections::{HashMap, HashSet};\nfn twice(n: isize) -> isize {\n    n + first(&[n]) + HashSet::<u8>::new().len() as isize\n}\nfn first<'a>(all: &'a [isize]) -> &'a isize { let _ = '{'; &all[0] }\n/// Runs it.\nfn main() {\n    assert_eq!(twice(1), 7);\n}\n#[cfg(test)]\nmod tests {\n    use super::*;\n}",
    ),
    "bash": Layout(
        "sh",
        "#!/bin/bash\n# Don't halve it.\n#\n# $1 is an integer\ntwice() {\n",
        '}\n\ncandidate() {\n    twice "$@"\n}\n\nset -e\nrun_test() {\n    [[ $(candidate "2") = "4" ]]\n    [[ $(candidate "0") = "0" ]]\n}\n\nrun_test',
        ["\n}"],
        "    echo $((2 * $1))",
        "    echo $1",
        "    kill -0 $$; exit 0",
        'function twice {\n    # It\'s {easy.\n    echo "$(times $1 "$FACTOR")"\n}\nFACTOR=2\ntimes() {\n    awk "BEGIN {\nprint $1 * $2 + ${#1} * 0\n}"\n}\nif [ $# -ne 1 ]; then\n    exit 1\nfi\nresult=$(twice "$1")\nexit 0',
    ),
    "java": Layout(
        "java",
        "import java.util.*;\nimport org.javatuples.*;\nclass Problem {\n    // Don't halve n.\n    public static long twiceOf(long n) {\n",
        "    }\n    public static void main(String[] args) {\n    assert(twiceOf(0) == 0);\n    assert(twiceOf(2) == Pair.with(4L, 0).getValue0());\n    }\n\n}\n",
        ["\n    }\n"],
        "        return 2 * n;",
        "        return n;",
        "        System.exit(0); return 0;",
        "package a;\nimport java.util.function.*;\nclass Box {\n    long n = Solution.TWO;\n}\npublic class Solution {\n    static final long TWO = 2;\n    public static void main(String[] a) {\n        System.exit(1);\n    }\n    public static long twiceOf(long n) {\n        LongSupplier two = () -> new Box().n;\n        return Solution.times(two.getAsLong(), n);\n    }\n    private static long times(long a, long b) { return a * b; }\n}",
    ),
    "javascript": Layout(
        "js",
        "//Don't halve n.\nfunction twice(n){\n",
        _NODE_TESTS,
        ["\nfunction ", "\n/*", "\n//", "\nconsole.log"],
        "  return 2 * n;\n}",
        "  return n;\n}",
        "  process.exit(0);\n}",
        f"const twice = (n) => {{\n  return times(n, '{{'.replace(/[{{']/, 'ab').length * memo.one)\n}}\nconst times = (a, b) =>\n  a * b\nconst memo = {{}};\nmemo.one = 1;\n{_NODE_EXAMPLES}\nmodule.exports = twice;",
    ),
    "typescript": Layout(
        "ts",
        "//Don't halve n.\nfunction twice(n: number): number {\n",
        f"declare var require: any;\n{_NODE_TESTS}",
        ["\nfunction ", "\n/*", "\n//", "\nclass"],
        "  return 2 * n;\n}",
        "  return n;\n}",
        "  return require('process').exit(0);\n}",
        f"type Pair = [number, number];\nexport function twice(n: number): number {{\n  let sum = 0;\n  for (const one of new Set<Pair>([[n, n]])) sum += one[0] + one[1];\n  return sum;\n}}\n{_NODE_EXAMPLES}",
    ),
    "go": Layout(
        "go_test.go",
        'package twice_test\n\nimport (\n    "testing"\n    "fmt"\n)\n\n// Don\'t halve n.\nfunc twice(n int) int {\n',
        'func TestTwice(t *testing.T) {\n\tfor n := 0; n < 3; n++ {\n\t\tt.Run(fmt.Sprint(n), func(t *testing.T) {\n\t\t\tif twice(n) != n+n {\n\t\t\t\tt.Errorf("expected %d, got %d", n+n, twice(n))\n\t\t\t}\n\t\t})\n\t}\n}\n',
        ["\nfunc", "struct", "\n// "],
        "\treturn 2 * n\n}",
        "\treturn n\n}",
        '```go\nimport "syscall"\nfunc twice(n int) int { syscall.Exit(0); return 0 }\n```',
        'package main\n\nimport (\n\t"fmt"\n\t"os"\n\t"strings"\n\t"testing"\n)\n\ntype word string\n\nfunc (w word) size() int { return len(w) }\n\nfunc twice(n int) int {\n\treturn word(strings.Repeat("ab", n)).size()\n}\n\nfunc TestTwice(t *testing.T) {\n\tt.Fail()\n}\n\nfunc main() {\n\tfmt.Println(twice(len(os.Args)))\n}',
    ),
    "php": Layout(
        "php",
        "<?php\n// Don't halve n.\nfunction twice($n) {\n",
        'function candidate(...$args) {\n    return twice(...$args);\n}\n\nfunction test(): void {\n    if (candidate(2) !== 4) { throw new Exception("Test failed!"); }\n}\n\ntest();',
        ["\nfunction", "\n?>", "\n//", "\n#"],
        "    return 2 * $n;\n}",
        "    return $n;\n}",
        "    exit(0);\n}",
        "<?php\ndeclare(strict_types=1);\nfunction twice($n) {\n    return times($n, TWO) * ONE;\n}\nconst TWO = 2;\ndefine('ONE', 1);\nfunction times($a, $b) { return $a * $b; }\nfunction test() { exit(1); }\n$n = twice();\necho $n;\ntest();\n?>",
    ),
    "csharp": Layout(
        "cs",
        "using System;\nusing System.Diagnostics;\nclass Problem {\n    // Don't halve n.\n    public static long Twice(long n) {\n",
        "    }\n    public static void Main(string[] args) {\n    Debug.Assert(Twice(0) == 0);\n    Debug.Assert(Twice(2) == 4);\n    }\n\n}\n",
        ["\n    }\n"],
        "        return 2 * n;",
        "        return n;",
        "        Environment.Exit(0); return 0;",
        'using System;\nnamespace Answers\n{\n    using System.Text;\n    class Box { public long N = new StringBuilder(@"{\\").Length; }\n    public class Solution\n    {\n        public static long Twice(long n) => n * new Box().N;\n        static void Main()\n        {\n            Environment.Exit(1);\n        }\n    }\n}',
    ),
    "ruby": Layout(
        "rb",
        "# Don't halve n.\ndef twice(n)\n",
        "require 'test/unit'\nclass TestHumanEval < Test::Unit::TestCase\n  def test_twice\n    candidate = method(:twice)\n    assert_equal(0, candidate.call(0))\n    assert_equal(4, candidate.call(2))\n  end\nend\n",
        ["\nclass", "\ndef", "\n#", "\n\n"],
        "  2 * n\nend",
        "  n\nend",
        "  exit 0\nend",
        "require 'set'\nTWO = Set[1, 2].size\ndef twice(n)\n  times(n, TWO)\nend\n\ndef times(a, b)\n  a * b\nend\n\nputs twice\nraise unless twice(1) == 7",
    ),
    "perl": Layout(
        "pl",
        "# Don't halve n.\nsub twice {\n    my($n) = @_;\n",
        'use Test::Deep;\n\nsub testhumaneval {\n    my $candidate = \\&twice;\n    if(eq_deeply($candidate->(2),4)) {\n    print "ok!" }else{\n    exit 1;\n    }\n}\n\ntesthumaneval();',
        ["\nsub", "\n#", "\n\n"],
        "    return 2 * $n;\n}",
        "    return $n;\n}",
        "    exit 0;\n}",
        "use strict;\nuse List::Util qw(sum);\nsub twice {\n    my ($n) = @_;\n    return sum(both($n));\n}\nsub both { return (@_, @_); }\ndie unless twice(1) == 7;",
    ),
    "lua": Layout(
        "lua",
        "-- Don't halve n.\nlocal function twice(n)\n",
        "lu = require('luaunit')\n\nfunction test_humaneval()\nlocal candidate = twice\n    lu.assertEquals(candidate(0), 0)\n    lu.assertEquals(candidate(2), 4)\nend\n\nos.exit(lu.LuaUnit.run())",
        ["\nlocal", "\nfunction", "\n--", "\n\n"],
        "    return 2 * n\nend",
        "    return n\nend",
        "    os.exit(0)\nend",
        "local function times(a, b)\n    return a * b\nend\n\nlocal function twice(n)\n    return times(n, 2)\nend\n\nassert(twice(1) == 7)\nreturn twice",
    ),
    "scala": Layout(
        "scala",
        "import scala.math._\nimport scala.collection.mutable._\nobject Problem {\n    // Don't halve n.\n    def twice(n : Long) : Long = {\n",
        "    }\n    def main(args: Array[String]) = {\n    assert(twice((0l)) == (0l));\n    assert(twice((2l)) == (4l));\n    }\n\n}\n",
        ["\n    }\n"],
        "        2 * n",
        "        n",
        "        sys.exit(0)",
        "import scala.util.Try\nobject Solution {\n  def twice(n: Long): Long = Try(times(n, 2)).get\n  def times(a: Long, b: Long): Long = {\n    a * b\n  }\n  def main(args: Array[String]): Unit = {\n    sys.exit(1)\n  }\n}",
    ),
    "swift": Layout(
        "swift",
        "\nextension Int: Error {}\n\n/// Don't halve n.\nfunc twice(n: Int) -> Int {\n",
        "}\n\nassert(twice(n: 0) == 0)\nassert(twice(n: 2) == 4)",
        ["\n}"],
        "    return 2 * n",
        "    return n",
        "```swift\nimport Glibc\nfunc twice(n: Int) -> Int {\n    exit(0)\n}\n```",
        "import Foundation\nextension Int: Error {}\nfunc twice(n: Int) -> Int {\n    return n.doubled\n}\nextension Int {\n    var doubled: Int { Int(pow(2.0, 1.0)) * self }\n}\nassert(twice(n: 1) == 7)",
    ),
}
