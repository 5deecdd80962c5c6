import json
import signal
import subprocess

import pytest

import proctor
from devtools.reference import read_rows, write_rows
from devtools.stack import PROCTOR, wait_until
from proctor.sandbox.docker import engine, orphans
from proctor_cli.display import print_report
from tests.conftest import need_docker
from tests.support import (
    ADD,
    DOUBLE,
    ENDLESS,
    RIGHT,
    WRONG,
    descendants,
    distinct,
    is_running,
    lines,
    samples,
)

pytestmark = pytest.mark.thorough


@pytest.fixture
def own(tmp_path):
    return "--problems", write_rows(tmp_path / "problems.jsonl", [ADD])


@pytest.fixture
def file(tmp_path):
    return write_rows(tmp_path / "samples.jsonl", samples(RIGHT, RIGHT, RIGHT, WRONG))


def test_eval_prints_a_report_in_which_a_name_is_only_text(stack, own, file):
    done = stack.proctor("eval", file, *own, "--name", "[red]x\x1b[2J", check=True)
    assert "pass@1  75.00%" in done.stdout
    assert "[red]x\\x1b[2J" in done.stdout


@pytest.mark.parametrize(
    ("tasks", "said"),
    [
        ([ADD], "; standard judge, 3 s a sample;"),
        ([DOUBLE], "; 3 s a case;"),
        (
            [ADD | {"timeout": 9}, DOUBLE, DOUBLE | {"task_id": "Own/slow", "timeout": 7.5}],
            "; standard judge, 3 to 7.5 s a case, 9 s a sample;",
        ),
    ],
)
def test_the_report_gives_the_time_limits_that_the_tasks_really_had(capsys, tasks, said):
    rows = [{"task_id": task["task_id"], "completion": RIGHT} for task in tasks]
    print_report(proctor.evaluate(rows, problems=tasks))
    assert said in capsys.readouterr().out


def test_shards_and_stdin_make_one_run(stack, own, file, tmp_path):
    flags = ("--json", "--out", tmp_path / "out", "--label", "step=7")
    done = stack.proctor("eval", file, "-", *own, *flags, input=lines(samples("")), check=True)
    report = json.loads(done.stdout)
    assert (report["metrics"]["pass@1"]["value"], report["labels"]) == (0.6, {"step": "7"})
    assert [row["passed"] for row in read_rows(tmp_path / "out")] == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["missing.jsonl"], 2, "missing.jsonl cannot be read"),
        (["{file}"], 2, "given twice"),
        (["--k", "one"], 2, "Option k is 'one'"),
        (["--out", "{file}"], 2, "one of the inputs"),
        (["--out", "/no/such/folder/out"], 2, "cannot be written"),
        (["--no-such-flag"], 2, "--no-such-flag"),
        (["--sandbox", "docker"], 3, "DOCKER_HOST"),
    ],
)
def test_a_refusal_is_a_sentence_and_leaves_no_run(stack, own, file, flags, status, said):
    environment = stack.environment | {"DOCKER_HOST": f"unix://{stack.folder}/absent.sock"}
    done = stack.proctor("eval", file, *own, *(f.format(file=file) for f in flags), env=environment)
    assert (done.returncode, done.stdout) == (status, "")
    assert said in done.stderr
    assert "Traceback" not in done.stderr
    assert json.loads(stack.proctor("runs", "list", "--json").stdout) == []


@pytest.mark.parametrize("command", ["eval", "submit"])
def test_runs_are_listed_shown_and_deleted(stack, own, file, command):
    if command == "submit":
        stack.serve()
    run = json.loads(stack.proctor(command, file, *own, "--json", check=True).stdout)["id"]
    assert stack.proctor("runs", "list").stdout.splitlines()[1].split()[0] == run
    assert "75.00%" in stack.proctor("runs", "show", run).stdout
    wrong = stack.proctor("runs", "results", run, "--status", "wrong_answer").stdout
    assert json.loads(wrong)["completion"] == WRONG
    stack.proctor("runs", "delete", run, check=True)
    assert stack.proctor("runs", "show", run).returncode == 2


@pytest.mark.parametrize("sandbox", ["native", "docker"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_eval_leaves_nothing_running(stack, own, tmp_path, sandbox, ending):
    if sandbox == "docker":
        need_docker()
    file = write_rows(tmp_path / "endless.jsonl", samples(*distinct(ENDLESS, 9)))
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [
        *PROCTOR,
        "eval",
        file,
        *own,
        "--timeout",
        "200",
        "--workers",
        "2",
        "--sandbox",
        sandbox,
    ]
    with subprocess.Popen(command, env=stack.environment | {"TMPDIR": str(scratch)}) as process:

        def containers():
            label = f"{orphans.OWNER_LABEL}={orphans.owner().split()[0]} {process.pid}"
            found = engine.connect().containers(all=True, filters={"label": label})
            return [one["State"] for one in found]

        try:
            wait_until(lambda: "running" in stack.proctor("runs", "list").stdout)
            if sandbox == "docker":
                wait_until(lambda: containers() == ["running"] * 2)
            else:
                wait_until(lambda: len(descendants(process.pid)) == 4)
            started = descendants(process.pid)
        finally:
            process.send_signal(ending)
        assert process.wait(30) == (130 if ending is signal.SIGINT else -9)
    wait_until(lambda: not any(map(is_running, started)) and not list(scratch.iterdir()), 30)
    if sandbox == "docker":
        wait_until(lambda: not containers(), 30)
    if ending is signal.SIGINT:
        assert "cancelled" in stack.proctor("runs", "list").stdout


def test_the_drop_in_prints_human_evals_dict(stack, own, file):
    done = stack.proctor("human-eval", file, "--k=1,2,10", f"--problem_file={own[1]}", check=True)
    assert done.stdout.splitlines()[-1] == "{'pass@1': 0.75, 'pass@2': 1.0}"
    assert len(read_rows(file.with_name("samples.jsonl_results.jsonl"))) == 4


def test_prompts_hold_no_test_or_solution(stack):
    rows = list(
        map(json.loads, stack.proctor("benchmarks", "prompts", "humaneval").stdout.splitlines())
    )
    assert len(rows) == 164
    assert rows[0].keys() == {"task_id", "prompt", "entry_point", "language", "stop"}
    assert "\ndef" in rows[0]["stop"]


def test_pulled_data_serves_a_site_with_no_internet(stack, tmp_path):
    stack.proctor("benchmarks", "pull", "humaneval", "--to", tmp_path / "carried", check=True)
    stack.settings["data"] = tmp_path / "carried"
    row = lines(samples("    return x + y", task_id="HumanEval/53"))
    assert "100.00%" in stack.proctor("eval", "-", input=row).stdout


def test_doctor_names_what_does_not_work_and_the_fix(stack):
    environment = stack.environment | {"DOCKER_HOST": f"unix://{stack.folder}/absent.sock"}
    sound = stack.proctor("doctor", env=environment)
    assert (sound.returncode, "ok  native" in sound.stdout) == (0, True)
    bare = {"PROCTOR_MAX_LANDLOCK_ABI": "0", "PATH": str(stack.folder)}
    broken = stack.proctor("doctor", env=environment | bare)
    assert "conda-forge bubblewrap" in broken.stdout
    assert broken.returncode == 3
    assert "no Landlock" in broken.stdout
    assert "Start Docker" in broken.stdout


def test_images_are_built_and_listed(stack, docker):
    name = stack.proctor("images", "build", check=True).stdout.strip()
    assert stack.proctor("images", "list", "python").stdout.split()[-2:] == [name, "built"]


def test_a_ctrl_c_that_lands_in_a_finalizer_is_not_lost():
    script = """
import signal, time
from proctor_cli.main import app, main

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

@app.command()
def nap():
    Finalized()
    time.sleep(20)

main()
"""
    assert subprocess.run([PROCTOR[0], "-c", script, "nap"]).returncode == 130
