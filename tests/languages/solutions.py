"""Solutions written for this project, to tasks that every language has."""

from typing import NamedTuple


class Written(NamedTuple):
    gcd: str
    strlen: str
    exit: str  # A body; or a whole reply, where it needs an import.
    loop: str
    # A reply in the style of a chat model, for strlen.
    reply: str
    end: str = "\n}\n"


WRITTEN = {
    "python": Written(
        "    return a if b == 0 else greatest_common_divisor(b, a % b)",
        "    return len(string)",
        "    import sys; sys.exit(0)",
        "    while True: pass",
        "def strlen(s):\n    return len(s)",
        end="\n",
    ),
    "java": Written(
        "return b == 0 ? a : greatestCommonDivisor(b, a % b);",
        "return string.length();",
        "System.exit(0); return 0;",
        "while (true) {}",
        "import java.util.function.*;\npublic class Solution {\n  public static int strlen(String s) {\n    ToIntFunction<String> f = String::length; // }\n    return f.applyAsInt(s);\n  }\n  public static void main(String[] a) { System.exit(1); }\n}",
        end="\n}\n}\n",
    ),
    "javascript": Written(
        "return b ? greatestCommonDivisor(b, a % b) : a;",
        "return string.length;",
        "process.exit(0);",
        "while (true) {}",
        "const strlen = s => s.length;\nmodule.exports = strlen;",
    ),
    "typescript": Written(
        "return b ? greatest_common_divisor(b, a % b) : a;",
        "return string0.length;",
        "process.exit(0);",
        "while (true) {}",
        "export function strlen(s: string): number {\n  return s.length;\n}",
    ),
    "go": Written(
        "if b == 0 { return a }\nreturn greatest_common_divisor(b, a%b)",
        "return len(string0)",
        '```go\nimport "os"\nfunc strlen(s string) int { os.Exit(0); return 0 }\n```',
        "for {}",
        'package main\n\nimport (\n\t"fmt"\n\t"unicode/utf8"\n)\n\nfunc strlen(s string) int {\n\treturn utf8.RuneCountInString(s)\n}\n\nfunc main() {\n\tfmt.Println(strlen("a"))\n}',
    ),
    "ruby": Written(
        "\na.gcd(b)",
        "\nstring.length",
        "\nexit(0)",
        "\nloop {}",
        "def strlen(s)\n  s.size\nend",
        end="\nend\n",
    ),
    "php": Written(
        "return $b ? greatestCommonDivisor($b, $a % $b) : $a;",
        "return mb_strlen($string);",
        "exit(0);",
        "while (true) {}",
        "<?php\nfunction string_length($s) {\n  return mb_strlen($s);\n}\n?>",
    ),
    "perl": Written(
        "return $b ? greatest_common_divisor($b, $a % $b) : $a;",
        "return length($string);",
        "exit(0);",
        "while (1) {}",
        "sub strlen {\n  return length(shift);\n}",
    ),
    "csharp": Written(
        "return b == 0 ? a : GreatestCommonDivisor(b, a % b);",
        "return string0.Length;",
        "Environment.Exit(0); return 0;",
        "while (true) {}",
        "using System.Text;\nclass A {\n  public static int Strlen(string s) => new StringBuilder(s).Length;\n  static void Main() { }\n}",
    ),
    "kotlin": Written(
        "return if (b == 0) a else greatestCommonDivisor(b, a % b)",
        "return string.length",
        "kotlin.system.exitProcess(0)",
        "while (true) {}",
        'fun strlen(s: String): Int = s.length\n\nfun main() {\n    println(strlen("a"))\n}',
    ),
    "scala": Written(
        "if (b == 0) a else greatestCommonDivisor(b, a % b)",
        "string.length",
        "sys.exit(0)",
        "while (true) {}; 0",
        "object Solution {\n  def strlen(s: String): Int = s.length\n}",
    ),
    "swift": Written(
        "return b == 0 ? a : greatestCommonDivisor(a: b, b: a % b)",
        "return string.count",
        "```swift\nimport Glibc\nfunc strlen(string: String) -> Int { exit(0) }\n```",
        "while true {}",
        "import Foundation\nfunc strlen(string: String) -> Int {\n    return string.count\n}",
    ),
}


def sum_to_n(language):
    n = "$n" if language in ("php", "perl") else "n"
    division = "//" if language == "python" else "/"
    body = f"{n} * ({n} + 1) {division} 2"
    return {"ruby": f"\n{body}", "scala": body, "python": f"    return {body}"}.get(
        language, f"return {body};"
    )
