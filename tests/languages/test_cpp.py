"""A precompiled header changes nothing but the time."""

import pytest

import proctor
from devtools.reference import read_rows
from tests.languages.conftest import need_image

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(900)]

EVERYTHING = "#include <bits/stdc++.h>\n"
HEADERS = {
    "#include<assert.h>\r\n#include<bits/stdc++.h>\r\n": "everything.h",
    f"/* By me.\n*/ // Fast.\n\n#include <iostream>\n{EVERYTHING}": "everything.h",
    "#include <vector>\n# include <iostream> // cout\nint n;": "iostream.h",
    f"#include <iostream>\nint y1;\n{EVERYTHING}": "iostream.h",
    "#include <vector>\n": "",
    f"#define _GLIBCXX_DEBUG\n{EVERYTHING}": "",
    f"#if 0\n{EVERYTHING}#endif": "",
    f"/*\n{EVERYTHING}*/": "",
    f"/*/\n{EVERYTHING}*/": "",
    f"// {EVERYTHING}": "",
    f"// Continued \\\n{EVERYTHING}": "",
    f"#include <termios.h>\n{EVERYTHING}": "",
}
# Prints the header for a source; and, if asked, whether g++ still had to parse the library.
_PROBE = r"""
#include <cstdlib>
int main() {
    return system("cat >main.cpp; awk -f /opt/proctor/header.awk main.cpp;"
        "grep -q USE main.cpp || exit 0; for level in 0 2; do"
        " sh /opt/proctor/build.sh -O$level -H -fsyntax-only 2>&1 | grep -c '^[.].*bits/stl_algobase'; done; true");
}
"""


def test_a_header_is_used_only_where_the_program_begins_by_including_it(tmp_path):
    need_image("cpp")
    printed = HEADERS | {
        f"{EVERYTHING}// USE": "everything.h\n0\n0",
        "#include <iostream>\n// USE": "iostream.h\n0\n0",
        "#include <vector>\n// USE": "\n1\n1",
    }
    cases = [{"stdin": source, "stdout": lines} for source, lines in printed.items()]
    task = {"task_id": "t", "language": "cpp", "cases": cases}
    rows = [{"task_id": "t", "completion": _PROBE}]
    proctor.evaluate(rows, problems=[task], timeout=60, out=tmp_path / "out")
    (row,) = read_rows(tmp_path / "out")
    assert (row["detail"], row["tests_passed"]) == ("", len(cases))


def test_a_program_has_only_the_headers_that_it_includes(tmp_path):
    need_image("cpp")
    uses_a_map = "int main() { std::map<int, int> none; std::cout << none.size(); }"
    programs = {
        f"#include <iostream>\n#include <map>\n{uses_a_map}": "passed",
        f"#include <iostream>\n{uses_a_map}": "compile_error",
        uses_a_map: "compile_error",
        # <cmath> would declare this name.
        "#include <iostream>\nint y1;\nint main() { std::cout << y1; }": "passed",
    }
    task = {"task_id": "t", "language": "cpp", "cases": [{"stdin": "", "stdout": "0"}]}
    rows = [{"task_id": "t", "completion": code} for code in programs]
    proctor.evaluate(rows, problems=[task], out=tmp_path / "out")
    assert [row["status"] for row in read_rows(tmp_path / "out")] == list(programs.values())
