"""Lua has no benchmark here, so these tasks stand in for one."""

import pytest

import proctor
from devtools.reference import read_rows
from tests.languages.conftest import need_image
from tests.support import samples

ADD = "local function add(a, b)\n  return a + b\nend\n"
WRONG = ADD.replace("+", "-")
ASSERT = "assert(add(1, 2) == 3, 'one and two')"
LUAUNIT = "local lu = require('luaunit')\nfunction test_add() lu.assertEquals(add(1, 2), 3) end\nos.exit(lu.LuaUnit.run())"


@pytest.fixture
def grade(tmp_path):
    need_image("lua")

    def grade(expected, **task):
        task |= {"task_id": "t", "language": "lua"}
        proctor.evaluate(samples(*expected, task_id="t"), problems=[task], out=tmp_path / "out")
        rows = read_rows(tmp_path / "out")
        assert [row["status"] for row in rows] == list(expected.values()), rows
        return [row["detail"] for row in rows]

    return grade


def test_each_kind_of_sample_gets_its_status(grade):
    expected = {
        WRONG: "wrong_answer",
        "function add() error('no') end": "runtime_error",
        ADD: "passed",
        f"{ADD}return {{\n  add = add,\n}} -- As a module.\n": "passed",
        "function add() os.exit(0) end": "early_exit",
        "function add(": "compile_error",
        "function add() return ('x'):rep(2^30) .. ('y'):rep(2^30) end": "resource_limit",
    }
    details = grade(expected, test=ASSERT)
    assert details[0].endswith("one and two")
    assert details[1] == "error: main.lua:1: no"


@pytest.mark.parametrize(
    ("test", "on_exit"),
    # LuaUnit makes an error of an exit in mid-test.
    [(LUAUNIT, "wrong_answer"), (f"{ASSERT}\nreturn true", "early_exit")],
    ids=["exit", "return"],
)
def test_tests_may_end_the_program_but_a_sample_may_not(grade, test, on_exit):
    exits = "function add() os.exit(0) end"
    grade({ADD: "passed", WRONG: "wrong_answer", exits: on_exit}, test=test)


def test_a_reply_gives_its_answer_and_not_its_example(grade):
    reply = "Here:\n```lua\n{}```\nUse it so:\n```lua\n--[[ function add\n]]\nprint(add(1, 2))\n```"
    grade({reply.format(ADD): "passed", reply.format(WRONG): "wrong_answer"}, test=ASSERT)


def test_a_prompt_is_continued_or_answered_in_a_reply(grade):
    helped = "local function same(n)\n  return n -- }\nend\n" + ADD.replace("a + b", "same(a + b)")
    expected = {
        "  return a + b\nend\n": "passed",
        "  return a - b\nend\n": "wrong_answer",
        "```lua\n  return a + b\n```": "passed",
        f"Here:\n```lua\n{helped}\nos.exit(add(1, 1))\n```": "passed",
        f"Here it is.\n{ADD}That is all.": "passed",
    }
    grade(expected, prompt="-- Adds.\nlocal function add(a, b)\n", entry_point="add", test=ASSERT)


@pytest.mark.parametrize("test", ["print(add(1, 2))", f"require('absent')\n{ASSERT}"])
def test_a_broken_task_is_not_the_samples_fault(grade, test):
    grade({ADD: "ungraded"}, test=test)
