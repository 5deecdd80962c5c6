import json
import random
import re
from collections import Counter

import pytest

import proctor
from devtools.reference import read_rows
from devtools.stack import clean_environment
from proctor.service.local import Local
from proctor.settings import Settings
from tests.support import ADD, DOUBLE, RIGHT, lines

pytestmark = pytest.mark.thorough

GRADES = """
def grade(points):
    if points >= 90:
        return "A"
    if points >= 80:
        return "B" + "+" * (points % 10 // 7)
    if points >= 70:
        return "C" + "+" * (points % 10 // 7)
    if points < 0:
        return max(points + 1, -5) * 2
    return "F"
"""
WELL = [f"assert grade({n}) == {g!r}" for n, g in ((90, "A"), (87, "B+"), (80, "B"), (77, "C+"), (70, "C"), (0, "F"), (-2, -2), (-9, -10))]  # fmt: skip
LETTERS = "def letters(word): return list(set(word))"
STACK = "class Stack:\n    def __init__(self): self.items = []\n    def push(self, item): self.items.append(item)\n    def pop(self): return self.items.pop()"  # fmt: skip


def graded(tests, solution=GRADES, **more):
    return {"test": tests, "solution": solution, **more}


ROWS = [
    (graded(WELL), "sound"),
    (ADD | {"canonical_solution": RIGHT}, "sound"),
    (DOUBLE | {"canonical_solution": "print(2 * int(input()))"}, "sound"),
    (graded("s = Stack()\ns.push(1)\ns.push(2)\nassert s.pop() == 2", STACK), "sound"),
    (graded("def test_it():\n    assert f(2) == 4\n    assert f(3) == 9", "f = lambda n: n * n"), "sound"),
    (graded("assert grade(90) ==="), "bad_tests"),
    (graded("import absent\nassert grade(90) == 'A'"), "bad_tests"),
    (graded("grade(90)\nassert True"), "bad_tests"),
    (graded(WELL, environment="unknown"), "bad_tests"),
    ({"question": "It has no tests."}, "bad_tests"),
    (ADD | {"test": "def check(candidate): pass"}, "bad_tests"),
    (ADD, "no_solution"),
    (graded("import random\nassert grade(random.choice([90, 80])) == 'A'"), "flaky"),
    (graded("assert letters('ab') == ['a', 'b']", LETTERS), "flaky"),
    (graded(WELL, GRADES.replace("90", "91")), "solution_fails"),
    (graded("assert len(grade(90)) == 1", "def grade(points): pass"), "solution_fails"),
    (graded(WELL, GRADES.replace("def grade", "def other")), "solution_fails"),
    (graded(WELL, "def grade(points):\n    while True: pass"), "solution_fails"),
    (graded(["assert grade(90) == 'A'", "assert grade(99) == 'A'"]), "weak"),
    (graded(["assert f([1]) == [1]", "assert f([1, 2]) == [1, 2]"], "def f(x): return sorted(x)"), "weak"),
    (graded(["assert grade(95) == 'A'", "assert isinstance(grade(-1), int)"]), "weak"),
    ({"cases": [{"stdin": n, "stdout": "0"} for n in "24"], "solution": "print(int(input()) % 2)"}, "weak"),
]  # fmt: skip


@pytest.mark.parametrize("where", ["here", "on the server"])
def test_each_row_gets_its_finding_and_the_sound_ones_are_kept(server, tmp_path, where):
    given = [json.dumps(row, separators=(" , ", " : ")) for row, _ in ROWS]
    given[3:3] = ['"no object"', "{broken"]
    (tmp_path / "set.jsonl").write_text("\n".join(given) + "\n")
    with Local(Settings.load()) if where == "here" else proctor.Client(server.url) as grader:
        found = list(grader.verify(problems=tmp_path / "set.jsonl", keep=tmp_path / "kept.jsonl"))
    expected = [finding for _, finding in ROWS]
    expected[3:3] = ["bad_tests"] * 2
    assert [one["finding"] for one in found] == expected
    assert [one["row"] for one in found] == list(range(len(given)))
    assert "line 5" in found[4]["detail"]
    assert re.match(
        r"\d+ of \d+ small changes to the solution pass, such as `", found[-2]["detail"]
    )
    sound = [line for line, finding in zip(given, expected, strict=True) if finding == "sound"]
    assert (tmp_path / "kept.jsonl").read_text().splitlines() == sound


def test_the_command_finds_on_the_server_what_was_just_added_there(server, tmp_path):
    tasks = [ADD | {"canonical_solution": RIGHT}, ADD | {"task_id": "Own/unsolved"}]
    tasks.append(ADD | {"task_id": "Own/hard", "canonical_solution": "    return 0\n"})
    file, out = tmp_path / "tasks.jsonl", tmp_path / "findings.csv"

    def verified(rows, *flags):
        file.write_text(lines(rows))
        there = {"env": clean_environment(url=server.url, home=tmp_path / "elsewhere")}
        server.proctor("benchmarks", "add", "own", file, "--replace", check=True, **there)
        return server.proctor("benchmarks", "verify", "own", "--repeat", "2", *flags, **there)

    ended = verified(tasks, "--fail-on-problems", "--out", out)
    _, listed, summary = ended.stdout.splitlines()
    assert listed.split()[:2] == ["Own/hard", "solution_fails"]
    assert (summary, ended.returncode) == ("3 tasks: 1 no_solution, 1 solution_fails, 1 sound.", 1)
    assert len(out.read_text().splitlines()) == 4
    ended = verified(tasks[:2], "--fail-on-problems", "--json")
    assert (json.loads(ended.stdout)["findings"]["sound"], ended.returncode) == (1, 0)
    with proctor.Client(server.url) as client:
        assert list(client.runs()) == []


def test_more_tasks_than_one_request_holds_are_verified_in_order(server):
    rows = [{"task_id": f"t{n}", "test": f"assert f() == {n}"} for n in range(210)]
    with proctor.Client(server.url) as client:
        client.add_benchmark("many", rows)
        for found in (client.verify("many"), client.verify(problems=rows)):
            assert [(one["row"], one["task_id"]) for one in found] == [
                (n, f"t{n}") for n in range(210)
            ]


def test_the_strict_judge_is_tried_if_asked_for():
    row = graded("import inspect\n" + "\n".join(WELL))
    with Local(Settings.load()) as local:
        (usual,) = local.verify(problems=[row], repeat=1)
        (strict,) = local.verify(problems=[row], repeat=1, judge="strict")
    assert (usual["finding"], strict["finding"]) == ("sound", "bad_tests")
    assert "inspect" in strict["detail"]


def test_a_private_task_shows_neither_its_tests_nor_its_solution():
    rows = [row | {"task_id": str(n)} for n, (row, _) in enumerate((ROWS[-2], ROWS[-8]))]
    with Local(Settings.load()) as local:
        local.add_benchmark("secret", rows, private=True)
        found = list(local.verify("secret", repeat=1))
    assert [one["finding"] for one in found] == ["weak", "solution_fails"]
    assert not re.search("grade|`", json.dumps(found))


@pytest.mark.parametrize("ending", [".parquet", ".json", ".csv"])
def test_rows_are_kept_in_their_files_own_format(tmp_path, ending):
    import csv

    from pyarrow import Table, parquet

    rows = [
        graded("\n".join(WELL), n="=1"),
        graded("assert (", n="2"),
        graded("\n".join(WELL), n="é"),
    ]
    given, kept = tmp_path / f"set{ending}", tmp_path / f"kept{ending}"
    if ending == ".csv":
        with given.open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    elif ending == ".json":
        given.write_text(json.dumps(rows, indent=2))
    else:
        parquet.write_table(Table.from_pylist(rows), given)
    with Local(Settings.load()) as local:
        assert len(list(local.verify(problems=given, keep=kept, repeat=1))) == 3
        with pytest.raises(proctor.InputError, match=r"Use \.jsonl"):
            next(local.verify(problems=rows, keep=tmp_path / "other.parquet"))
    with kept.open(newline="") as file:
        read = {".csv": lambda: list(csv.DictReader(file)), ".json": lambda: json.load(file)}
        assert read.get(ending, lambda: parquet.read_table(kept).to_pylist())() == rows[::2]


def with_a_fault(row, kind):
    """In a row of KodCode or of LeetCodeDataset."""
    tests, solution = ("test_code", "solution") if "test_code" in row else ("test", "completion")
    chance = "__import__('random').random() < 0.5"
    in_order = "list({'alpha', 'beta', 'gamma'})[0] == 'alpha'"
    if kind == "bad_tests":
        return [row | {tests: one + row[tests]} for one in ("import absent\n", "def (:\n")]
    if kind == "no_solution":
        return [row | {solution: one} for one in ("", None)]
    if kind == "flaky":
        first = r"(?m)^( +)assert "
        return [
            row | {tests: re.sub(first, rf"\1assert {one}\n\g<0>", row[tests], count=1)}
            for one in (chance, in_order)
        ]
    if kind == "solution_fails":
        return [
            row | {solution: re.sub(r"(?m)^( +)return\b", one, row[solution])}
            for one in (r"\1return None; ", r"\1raise KeyError; ")
        ]
    only_first = re.match(r"(?s).*?\n +assert [^\n]*", row[tests])[0]
    anything = re.sub(r"(?m)^( +assert )(.+?) (?:==|is) .*[^\[({,]$", r"\1[\2, 1][1]", only_first)
    return [row | {tests: only_first}, row | {tests: anything.replace("[1]", "[0] is not None")}]


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_faults_that_are_planted_in_real_rows_are_named(reference_data):
    folder = reference_data / "tasks" / "training"
    rows = [
        row for path in sorted(folder.glob("kodcode-*")) for row in json.loads(path.read_text())
    ]
    rows += read_rows(folder / "leetcodedataset-40.jsonl")
    with Local(Settings.load()) as local:
        found = list(local.verify(problems=rows))
        unsound = [one for one in found if one["finding"] in ("solution_fails", "flaky")]
        assert all("ModuleNotFoundError" in one["detail"] for one in unsound)
        sound = [row for row, one in zip(rows, found, strict=True) if one["finding"] == "sound"]
        random.Random(0).shuffle(sound)
        kinds = ["bad_tests", "no_solution", "flaky", "solution_fails", "weak"] * (len(rows) // 10)
        planted = [with_a_fault(sound[n], kind)[n // 5 % 2] for n, kind in enumerate(kinds)]
        found = list(local.verify(problems=planted))
    missed = [(kind, one) for kind, one in zip(kinds, found, strict=True) if kind != one["finding"]]
    print(Counter(kinds), missed)
    assert len(missed) <= 0.05 * len(kinds)
