import itertools
import json
import signal
import subprocess
import threading

import pytest

import proctor
from devtools.model_server import completion, model_server, refusal
from devtools.reference import read_rows, write_rows
from devtools.stack import PROCTOR, clean_environment, wait_until
from proctor.benchmarks.catalogue import Clues
from proctor.benchmarks.selection import infer, select
from proctor.errors import InputError
from tests.commands import run
from tests.support import ADD, RIGHT, WRONG

NAMES = ("easy", "hard", "mixed")


def tasks_of(name, count=4):
    return [
        ADD | {"task_id": f"{name}/{n}", "prompt": f"# {name} {n}\n{ADD['prompt']}"}
        for n in range(count)
    ]


def by_name(asked):
    is_right = asked.body["prompt"].startswith(("# easy", "# mixed 0"))
    return completion(RIGHT if is_right else WRONG)


@pytest.fixture
def words(tmp_path):
    files = [write_rows(tmp_path / f"{name}.jsonl", tasks_of(name)) for name in NAMES]
    problems = [word for file in files for word in ("--problems", file)]
    return ["generate", *problems, "--model", "lab/m", "--out", tmp_path / "out", "--grade"]


def row_in(table):
    [row] = table["rows"]
    scores = zip(table["columns"], row["scores"], strict=True)
    return row["names"], {column["benchmark"]: score["value"] for column, score in scores}


def stored_runs():
    return json.loads(run("runs", "list", "--json").stdout)


WHOLE_ROW = (["lab/m"], {"custom:easy": 1, "custom:hard": 0, "custom:mixed": 0.25})


def test_one_command_gives_the_models_row(words, tmp_path):
    with model_server(by_name) as url:
        done = run(*words, "--base-url", url, "--label", "step=5")
    assert done.exit_code == 0
    assert done.stdout.splitlines()[1].startswith("lab/m  100.0")
    assert row_in(json.loads(run("table", "--label", "step=5", "--json").stdout)) == WHOLE_ROW
    assert [len(read_rows(tmp_path / "out" / f"custom_{name}.jsonl")) for name in NAMES] == [4] * 3


def test_the_server_has_requests_of_several_benchmarks_at_once(words):
    together = threading.Barrier(12, timeout=60)
    with model_server(lambda one: (together.wait(), by_name(one))[1]) as url:
        assert run(*words, "--base-url", url, "--retries", 0).exit_code == 0


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_each_is_graded_as_it_ends_and_the_whole_is_resumed(words, home, tmp_path, stop):
    numbers, stopped = itertools.count(), threading.Event()

    def answer(asked):
        if next(numbers) >= 6:
            stopped.wait()
        return by_name(asked)

    with model_server(answer) as url:
        command = [*PROCTOR, *map(str, words), "--base-url", url, "--concurrency", "1"]
        with subprocess.Popen(command, env=clean_environment(home=home)) as first:
            try:
                hard = tmp_path / "out" / "custom_hard.jsonl"
                wait_until(lambda: hard.exists() and hard.read_bytes().count(b"\n") == 2)
                wait_until(lambda: [one["state"] for one in stored_runs()] == ["completed"])
                first.send_signal(stop)
                first.wait(60)
            finally:
                first.kill()
                stopped.set()
    asked = []
    with model_server(lambda one: asked.append(one) or by_name(one)) as url:
        table = json.loads(run(*words, "--base-url", url, "--json").stdout)
    assert (row_in(table), len(asked), len(stored_runs())) == (WHOLE_ROW, 6, 3)


def test_a_file_is_graded_again_once_its_tests_have_changed(words, tmp_path):
    with model_server(by_name) as url:
        run(*words, "--base-url", url)
    lenient = {"test": "def check(f):\n    assert f(0, 0) == 0\n"}
    write_rows(tmp_path / "hard.jsonl", [one | lenient for one in tasks_of("hard")])
    table = json.loads(run(*words, "--base-url", url, "--json").stdout)  # The server has gone.
    assert (row_in(table)[1]["custom:hard"], len(stored_runs())) == (1, 4)


def test_a_benchmark_whose_prompts_are_all_refused_does_not_cost_the_others(words):
    def answer(asked):
        return refusal(400, "too long") if "# easy" in asked.body["prompt"] else by_name(asked)

    with model_server(answer) as url:
        done = run(*words, "--base-url", url, "--json", "--n", 10, "--concurrency", 2)
    assert done.exit_code == 3
    assert "Missing: 40 of 40 samples" in done.stderr
    assert row_in(json.loads(done.stdout))[1] == {"custom:hard": 0, "custom:mixed": 0.25}


def test_a_benchmark_that_cannot_be_graded_does_not_cost_the_others(words, tmp_path):
    write_rows(
        tmp_path / "easy.jsonl", [one | {"environment": "absent"} for one in tasks_of("easy")]
    )
    with model_server(by_name) as url:
        done = run(*words, "--base-url", url, "--json")
    assert (done.exit_code, len(row_in(json.loads(done.stdout))[1])) == (3, 2)
    assert "The row lacks custom:easy" in done.stderr


def dated_tasks():
    cases = json.dumps([{"input": "", "output": "1"}])
    return [
        {
            "question_id": day,
            "question_content": "1",
            "public_test_cases": cases,
            "contest_date": day,
        }
        for day in ("2024-01-01", "2025-01-01")
    ]


def test_a_window_is_for_the_benchmarks_that_have_dates(words, tmp_path):
    window = ("--since", "2024-06-01", "--json")
    with model_server(by_name) as url:
        with pytest.raises(InputError, match="need tasks with dates"):
            run(*words, "--base-url", url, *window)
        contests = write_rows(tmp_path / "contests.jsonl", dated_tasks())
        table = json.loads(run(*words, "--problems", contests, "--base-url", url, *window).stdout)
    assert [one["conditions"] for one in table["columns"]] == [["since 2024-06-01"], [], [], []]


def test_several_need_a_folder_and_names_of_their_own(words, tmp_path):
    nowhere = ("--base-url", "http://127.0.0.1:1/v1")
    with pytest.raises(InputError, match="should be a folder"):
        run(*words, *nowhere, "--out", tmp_path / "samples.jsonl")
    with pytest.raises(InputError, match="custom:easy is named twice"):
        run(*words, *nowhere, "--problems", tmp_path / "easy.jsonl")
    assert not (tmp_path / "out").exists()


def test_a_nightly_entry_takes_a_list_and_its_runs_are_labelled_with_the_model(tmp_path):
    for name in NAMES:
        run("benchmarks", "add", name, write_rows(tmp_path / f"{name}.jsonl", tasks_of(name, 12)))
    (tmp_path / "ask.txt").write_text("{{ prompt }}\n")

    def night(answer):
        with model_server(answer) as url:
            (tmp_path / "nightly.toml").write_text(
                f'[[entry]]\nseries = "s"\nmodel = "lab/m"\nbase_url = "{url}"\n'
                f'benchmark = {json.dumps([*NAMES, "absent"])}\ngenerate.template = "ask.txt"\n'
            )
            shown = run("nightly", tmp_path / "nightly.toml").stdout
        for file in (tmp_path / "nightly" / "samples").glob("*/*"):
            file.unlink()
        lines = json.loads((tmp_path / "nightly" / "summary.json").read_text())
        return {line["benchmark"]: line["outcome"] for line in lines}, shown

    assert night(by_name)[0] == dict.fromkeys(NAMES, "no baseline") | {"absent": "bad input"}
    table = json.loads(run("table", "--by", "model", "--json").stdout)
    assert row_in(table) == (["lab/m"], {"easy": 1, "hard": 0, "mixed": 1 / 12})
    outcomes, shown = night(lambda _: completion(WRONG))
    assert [outcomes[name] for name in NAMES] == ["regressed", "steady", "steady"]
    assert "s (easy)" in shown


def test_the_same_tasks_share_a_column_whatever_their_file_is_called(tmp_path):
    rows = [{"task_id": ADD["task_id"], "completion": RIGHT}]
    files = [write_rows(tmp_path / name, [ADD]) for name in ("a.jsonl", "my puzzles.v2.jsonl")]
    reports = [
        proctor.evaluate(rows, problems=problems, labels={"model": model})
        for model, problems in zip("xyz", [[ADD], *files], strict=True)
    ]
    assert [one.benchmark for one in reports] == ["custom", "custom:a", "custom:my-puzzles.v2"]
    table = json.loads(run("table", "--benchmark", "custom", "--json").stdout)
    assert [one["benchmark"] for one in table["columns"]] == ["custom:my-puzzles.v2"]
    assert len(table["rows"]) == 3


def test_a_tilde_in_out_is_the_home_folder(words, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.chdir(tmp_path)
    with model_server(by_name) as url:
        assert run(*words, "--base-url", url, "--out=~/rows").exit_code == 0
    assert len(list((tmp_path / "me" / "rows").glob("*.jsonl"))) == len(NAMES)
    assert not (tmp_path / "~").exists()


def test_a_nights_run_of_the_same_file_is_not_taken_for_the_row(words, tmp_path):
    entry = 'series = "s"\nproblems = "easy.jsonl"\nfiles = "out/*easy*"\noptions.judge = "strict"'
    (tmp_path / "nightly.toml").write_text(f"settle_seconds = 0\n[[entry]]\n{entry}")
    with model_server(by_name) as url:
        run(*words[:-1], "--base-url", url)
        assert run("nightly", tmp_path / "nightly.toml").exit_code == 0
        table = json.loads(run(*words, "--base-url", url, "--series", "s", "--json").stdout)
    assert [column["conditions"] for column in table["columns"]] == [[]] * len(NAMES)


def test_a_generated_file_is_graded_on_the_benchmark_that_it_records():
    def inferred(name):
        clues = Clues("HumanEval/0", {"generationsettings": {"benchmark": name}}, "")
        return infer(clues).selection.name

    expected = {
        "humaneval-plus": "humaneval-plus",
        "hintless-humaneval:English": "hintless-humaneval",
        "bigcodebench:instruct": "bigcodebench:instruct",
        "custom": "humaneval",
    }
    assert {name: inferred(name) for name in expected} == expected

    with pytest.raises(ValueError, match="Use --benchmark mbpp"):
        select("humaneval").choose("11", {"benchmark": "mbpp"}, "")
    for name, said in ("mbpp-plus", "mbpp"), ("humaneval", "humaneval"), ("humaneval", ["mbpp"]):
        assert select(name).choose("11", {"benchmark": said}, "") == ""


def test_a_mistyped_name_does_not_stop_a_list_that_has_a_window(tmp_path):
    run("benchmarks", "add", "dated", write_rows(tmp_path / "dated.jsonl", dated_tasks()))
    with model_server(by_name) as url:
        (tmp_path / "nightly.toml").write_text(
            f'[[entry]]\nseries = "s"\nmodel = "m"\nbase_url = "{url}"\n'
            'benchmark = ["dated", "absent"]\noptions.since = "2024-06-01"\n'
        )
        run("nightly", tmp_path / "nightly.toml")
    lines = json.loads((tmp_path / "nightly" / "summary.json").read_text())
    assert [line["outcome"] for line in lines] == ["no baseline", "bad input"]
