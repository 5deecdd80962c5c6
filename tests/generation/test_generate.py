import itertools
import json
import subprocess
import threading
from collections import Counter
from dataclasses import replace

import pytest

import proctor
from devtools.model_server import chat_reply, completion, model_server, refusal
from devtools.reference import read_rows, write_rows
from devtools.stack import PROCTOR, clean_environment, free_port, wait_until
from proctor.errors import Conflict, InputError, Refused, Unavailable
from proctor.generation.journal import Journal
from proctor.generation.prompts import Wording
from proctor.model import AnswerForm, Task
from tests.commands import run
from tests.support import ADD, ADDING, RIGHT, WRONG, samples

KEY = "sk-very-secret"
WHOLE = f"```python\ndef add(a, b):\n{RIGHT}```"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "samples.jsonl"


@pytest.fixture
def generate(tmp_path, out):
    """Three tasks, whose prompts end in their number."""
    tasks = [
        ADD | {"task_id": f"Own/{n}", "prompt": f"{ADD['prompt']}    # {n}\n"} for n in range(3)
    ]
    problems = write_rows(tmp_path / "tasks.jsonl", tasks)

    def generate(answer, *flags):
        with model_server(answer) as url:
            given = ("--problems", problems, "--model", "m", "--base-url", url, "--out", out)
            return run("generate", *given, *flags)

    return generate


def right(_):
    return completion(RIGHT)


def never(asked):
    pytest.fail(f"nothing should have been asked, but this was: {asked}")


def named(out):
    return sorted((row["task_id"], row["sample_number"]) for row in read_rows(out))


def test_a_benchmark_is_asked_with_the_prompts_and_stop_words_that_prompts_gives(
    with_humaneval, out
):
    given = [
        json.loads(line) for line in run("benchmarks", "prompts", "humaneval").stdout.splitlines()
    ]
    asked = []
    with model_server(lambda one: asked.append(one) or completion("    pass\n")) as url:
        run("generate", "humaneval", "--model", "m", "--base-url", url, "--out", out, "--limit", 5)
    assert {one.path for one in asked} == {"/v1/completions"}
    assert sorted((one.body["prompt"], one.body["stop"]) for one in asked) == sorted(
        (row["prompt"], row["stop"]) for row in given[:5]
    )


def test_a_server_that_ignores_n_and_keeps_the_stop_text_is_graded_rightly(generate, out):
    raw = RIGHT + "\ndef unfinished("
    done = generate(lambda _: completion(raw, "length"), "--n", 4, "--grade", "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["samples"]["passed"]) == (0, 12)
    assert named(out) == list(itertools.product(["Own/0", "Own/1", "Own/2"], range(4)))
    row = read_rows(out)[0]
    assert (row["completion"], row["raw_reply"], row["finish_reason"]) == (RIGHT, raw, "stop")
    assert report["provenance"]["generation"] == row["generation_settings"]
    assert row["generation_settings"].items() >= {"model": "m", "temperature": 0.8}.items()


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_thoughts_in_their_own_field_are_kept_and_not_graded(generate, out, field):
    def answer(asked):
        assert (asked.path, asked.body.get("stop")) == ("/v1/chat/completions", None)
        message = asked.body["messages"][0]["content"]
        code = "```python\ndef add(a, b):\n{}```"
        if "# 0" in message:  # It is right only in its thoughts, and never gets past them.
            return chat_reply(None, "length", **{field: code.format(RIGHT)})
        return chat_reply("Here:\n" + code.format(RIGHT), **{field: code.format(WRONG)})

    shown = generate(answer, "--chat", "--grade").stdout
    assert "66.67%" in shown
    assert "generated with model=m, chat=True" in shown
    rows = {row["task_id"]: row for row in read_rows(out)}
    assert (rows["Own/0"]["completion"], rows["Own/0"]["finish_reason"]) == ("", "length")
    assert WRONG in rows["Own/1"]["reasoning"]


def test_429_and_503_are_tried_again(generate, out):
    tries = Counter()

    def answer(asked):
        tries[asked.body["prompt"]] += 1
        return [refusal(429), refusal(503), completion(RIGHT)][tries[asked.body["prompt"]] - 1]

    assert generate(answer).exit_code == 0
    assert (len(read_rows(out)), set(tries.values())) == (3, {3})


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (refusal(503, "overloaded"), "HTTP 503: overloaded"),
        (refusal(400, "too long"), "HTTP 400: too long"),
        (None, "no answer"),
        ((200, b"<html>"), "not JSON"),
        ((200, {"choices": []}), "no choice"),
        ((200, {"error": "out of memory"}), "out of memory"),
        (completion("    return", "abort"), "broke off"),
        (completion("    return", "content_filter"), "broke off"),
        (completion(None, None), "neither text nor"),
        (completion("#" * (5 << 20)), "larger than a row's 4 MiB"),
        ((200, itertools.repeat(b" " * 65536)), "went on past 16 MiB"),
        ((500, itertools.repeat(b" " * 65536)), "went on past 16 MiB"),
    ],
)
def test_a_request_that_fails_for_good_is_missing_until_it_is_asked_again(
    generate, out, fault, cause
):
    done = generate(
        lambda one: fault if "# 1" in one.body["prompt"] else right(one), "--retries", 0
    )
    assert done.exit_code == 3
    assert "Missing: 1 of 3 samples. Requests failed for Own/1." in done.stderr
    assert cause in done.stderr
    assert named(out) == [("Own/0", 0), ("Own/2", 0)]

    asked = []
    assert generate(lambda one: asked.append(one) or right(one)).exit_code == 0
    assert (len(asked), len(named(out))) == (1, 3)


def test_a_missing_sample_is_no_wrong_answer(generate):
    done = generate(
        lambda one: refusal(500) if "# 1" in one.body["prompt"] else right(one), "--grade", "--json"
    )
    report = json.loads(done.stdout)
    assert (done.exit_code, report["metrics"]["pass@1"]["value"], report["complete"]) == (
        3,
        1,
        False,
    )


@pytest.mark.parametrize(
    ("fault", "trials"),
    [(refusal(503), 0), (refusal(500), 0), (refusal(400), 1), ((200, b"<html>"), 0)],
)
def test_it_gives_up_on_a_server_that_fails_every_request(generate, fault, trials):
    asked = []
    done = generate(
        lambda one: asked.append(one) or fault,
        "--n",
        100,
        "--retries",
        0,
        "--concurrency",
        1,
    )
    assert (done.exit_code, len(asked)) == (3, 16 + trials)
    assert "Missing: 300 of 300" in done.stderr
    assert "the rest were not asked for" in done.stderr


def test_refusals_that_come_before_the_first_sample_do_not_end_it(generate, out):
    numbers, sixteen_refused = itertools.count(), threading.Event()

    def answer(asked):
        if "top_k" not in asked.body:  # The trial of whether proctor's defaults are the cause.
            return refusal(400, "too long")
        number = next(numbers)
        if number == 0:
            sixteen_refused.wait(60)
        elif number <= 16:
            if number == 16:
                sixteen_refused.set()
            return refusal(400, "too long")
        return right(asked)

    done = generate(answer, "--n", 10, "--concurrency", 2)
    assert len(named(out)) == 14
    assert "refused 16 requests" in done.stderr
    assert "same command again" not in done.stderr


def test_it_gives_up_on_a_server_that_never_lists_its_models(generate, monkeypatch):
    monkeypatch.setattr("proctor.generation.server._SECONDS_TO_LIST_MODELS", 0.05)
    ended = threading.Event()
    with model_server(never, models=ended.wait) as url:
        with pytest.raises(Unavailable, match=r"Nothing answers .* waited for 0.05 s"):
            generate(never, "--base-url", url)
        ended.set()


def test_it_gives_up_on_a_reply_that_never_comes(generate, monkeypatch):
    monkeypatch.setattr("proctor.generation.server._SECONDS_FOR_A_REPLY", 0.05)
    ended = threading.Event()
    done = generate(lambda _: ended.wait() and None)
    ended.set()
    assert "3 x no answer: proctor waited for 0.05 s" in done.stderr


def test_a_long_reply_is_stored_once_and_graded(generate, out):
    text = RIGHT + "    # " + "a" * 2_200_000
    done = generate(lambda _: completion(text), "--limit", 1, "--grade", "--json")
    assert json.loads(done.stdout)["samples"]["passed"] == 1
    [row] = read_rows(out)
    assert (row["completion"], row["left_out"]) == (text, ["raw_reply"])


def test_thoughts_too_long_for_a_row_do_not_cost_the_answer(generate):
    reply = chat_reply(WHOLE, reasoning="\u601d" * 1_000_000)
    done = generate(lambda _: reply, "--chat", "--limit", 1, "--grade", "--json")
    assert json.loads(done.stdout)["samples"]["passed"] == 1


def test_only_a_completion_has_a_limit_of_tokens_by_default(generate, out):
    asked = []
    generate(lambda one: asked.append(one) or chat_reply(WHOLE), "--chat", "--limit", 1)
    out.unlink()
    generate(lambda one: asked.append(one) or right(one), "--limit", 1)
    assert not any("tokens" in name for name in asked[0].body)
    assert asked[1].body["max_tokens"] == 1024


def reasoning_model(asked):
    if "max_tokens" in asked.body:
        return refusal(
            400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        )
    if asked.body.get("temperature", 1) != 1:
        return refusal(400, "Unsupported value: 'temperature' can only be the default (1).")
    if "top_p" in asked.body:
        return refusal(400, "Unsupported parameter: 'top_p'.")
    return chat_reply(WHOLE, reasoning=str(asked.body.get("max_completion_tokens")))


def test_a_model_that_refuses_the_default_temperature_samples_at_its_own(generate, out):
    assert (
        "temperature, so it is left to the server"
        in generate(reasoning_model, "--chat", "--limit", 1).stderr
    )
    report = json.loads(generate(reasoning_model, "--chat", "--grade", "--json").stdout)
    assert report["samples"]["passed"] == 3
    assert not report["provenance"]["generation"].keys() & {"temperature", "top_p"}


def test_a_limit_of_tokens_is_sent_under_the_name_that_the_server_wants(generate, out):
    assert generate(reasoning_model, "--chat", "--max-tokens", 9000).exit_code == 0
    assert [row["reasoning"] for row in read_rows(out)] == ["9000"] * 3


@pytest.mark.parametrize("flag", ["--temperature", "--top-p"])
def test_a_setting_that_was_asked_for_and_is_refused_ends_it_at_once(generate, flag):
    with pytest.raises(InputError, match=r"Unsupported .* Change that setting"):
        generate(reasoning_model, "--chat", flag, 0.5)


def test_a_wrong_address_or_model_ends_it_at_once(generate):
    with pytest.raises(InputError, match=r"HTTP 404: no such model.*end in /v1"):
        generate(lambda _: refusal(404, "no such model"))
    with pytest.raises(Unavailable, match=r"Nothing answers at http://127.0.0.1:\d+/v1:"):
        generate(never, "--base-url", f"http://127.0.0.1:{free_port()}/v1")
    with pytest.raises(InputError, match="Give the key in OPENAI_API_KEY") as caught:
        generate(never, "--base-url", f"http://me:{KEY}@127.0.0.1:{free_port()}/v1")
    assert KEY not in str(caught.value)
    with pytest.raises(InputError, match="should be like http://"):
        generate(never, "--base-url", "localhost:8000")


def test_a_server_that_takes_four_stop_words_gets_four_and_the_fifth_is_cut_here(generate, out):
    def answer(asked):
        if len(asked.body["stop"]) > 4:
            return refusal(400, "Invalid 'stop': array too long.")
        return completion(RIGHT + "\nprint(add(1, 2))")

    assert generate(answer).exit_code == 0
    assert [row["completion"] for row in read_rows(out)] == [RIGHT] * 3


def test_the_key_is_sent_and_neither_shown_nor_stored(generate, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    sent = set()

    def answer(asked):
        sent.add(asked.authorization)
        return refusal(400, f"Not with {KEY}") if "# 1" in asked.body["prompt"] else right(asked)

    done = generate(answer, "--grade")
    assert sent == {f"Bearer {KEY}"}
    assert "Not with [key]" in done.stderr
    assert KEY not in done.output
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]
    with pytest.raises(Refused, match=r"Wrong: \[key\]. Check OPENAI_API_KEY"):
        generate(lambda _: refusal(401, f"Wrong: {KEY}"))


def test_each_sample_has_its_own_seed_and_keeps_it_in_a_later_sitting(generate, out):
    def seeds(*sittings):
        out.unlink(missing_ok=True)
        for n in sittings:
            generate(
                lambda one: completion(str(one.body["seed"])),
                "--seed",
                7,
                "--temperature",
                1,
                "--n",
                n,
            )
        return {(row["task_id"], row["sample_number"]): row["completion"] for row in read_rows(out)}

    at_once = seeds(3)
    assert len(set(at_once.values())) == 9
    assert seeds(1, 3) == at_once


def test_as_many_requests_are_in_flight_as_were_asked_for(generate):
    together = threading.Barrier(6, timeout=60)
    done = generate(
        lambda one: (together.wait(), right(one))[1], "--n", 4, "--concurrency", 6, "--retries", 0
    )
    assert done.exit_code == 0


def test_killed_halfway_and_run_again_it_has_each_sample_once(
    with_humaneval, home, data_folder, out
):
    numbers, killed = itertools.count(), threading.Event()

    def answer(_):
        if next(numbers) >= 15:
            killed.wait()
        return completion("    pass\n")

    with model_server(answer) as url:
        words = ["generate", "humaneval", "--model", "m", "--base-url", url, "--out", out]
        words += ["--limit", "10", "--n", "3"]
        with subprocess.Popen(
            [*PROCTOR, *words], env=clean_environment(home=home, data=data_folder)
        ) as first:
            try:
                wait_until(lambda: out.exists() and out.read_bytes().count(b"\n") == 15)
                with pytest.raises(Conflict, match="Another process is writing"):
                    run(*words)
            finally:
                first.kill()
                killed.set()
        before = out.read_bytes()
        out.write_bytes(before + before[:40])  # As if it had been killed in mid-row.
        assert "has 15 of the 30 samples already" in run(*words).stderr
    assert out.read_bytes().startswith(before)
    assert named(out) == sorted((f"HumanEval/{task}", n) for task in range(10) for n in range(3))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--temperature", 0.2], "temperature was 0.8 and is 0.2"),
        (["--model", "other"], "model was 'm' and is 'other'"),
        (["--chat"], "chat was False and is True"),
        (["--extra-body", '{"top_k": 5}'], "extra_body was None"),
        (["--limit", 2], "2 samples beyond this --n and --limit"),
    ],
)
def test_a_file_that_was_made_with_other_settings_is_refused(generate, out, flags, cause):
    generate(right, "--n", 2)
    before = out.read_bytes()
    with pytest.raises(Conflict, match=cause):
        generate(never, "--n", 2, *flags)
    assert out.read_bytes() == before


def test_a_file_whose_prompts_have_changed_is_refused(generate, tmp_path):
    generate(right)
    (tmp_path / "tasks.jsonl").write_text(
        (tmp_path / "tasks.jsonl").read_text().replace("sum", "total")
    )
    with pytest.raises(Conflict, match="prompts was"):
        generate(never)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(samples(RIGHT)[0]),
        json.dumps(samples(RIGHT)[0]) * 2,
        "my notes",
        '{"a": 1}\r{"a": 2}',
        '{\n "a": 1\n}',
        '{"samples": [{"task_id": "Own/0"',
    ],
)
def test_somebody_elses_file_is_left_as_it_is(out, content):
    out.write_bytes(content.encode())
    with pytest.raises(Conflict, match="line 1"):
        Journal(out, {}, str)
    assert out.read_bytes() == content.encode()


@pytest.mark.parametrize(("kept", "zeros"), [(1, 0), (40, 0), (-3, 0), (40, 99), (0, 99)])
def test_a_torn_first_row_is_asked_for_again(generate, out, kept, zeros):
    generate(right, "--limit", 1)
    out.write_bytes(out.read_bytes()[:kept] + bytes(zeros))
    assert generate(right).exit_code == 0
    assert len(named(out)) == 3


@pytest.mark.parametrize(
    ("chat", "prompts", "text"),
    [(False, "6d035b44b546f18b", RIGHT), (True, "ca36c777e4f710a6", WHOLE)],
)
def test_a_file_of_0_2_0_is_graded_and_goes_on_only_with_the_same_prompts(
    generate, tmp_path, out, chat, prompts, text
):
    settings = {"model": "m", "chat": chat, "temperature": 0.0, "max_tokens": 1024}
    settings |= {"benchmark": "custom", "prompts": prompts}
    row = {"task_id": "Own/0", "language": "python", "sample_number": 0, "completion": text}
    write_rows(out, [row | {"raw_reply": text, "generation_settings": settings}])
    assert proctor.evaluate(out, problems=tmp_path / "tasks.jsonl").samples.passed == 1
    if chat:
        with pytest.raises(Conflict, match="max_tokens was 1024"):
            generate(never, "--chat")
        generate(lambda _: chat_reply(text), "--chat", "--max-tokens", 1024)
        assert len(named(out)) == 3
    else:
        with pytest.raises(Conflict, match="how proctor asks for them, have changed"):
            generate(never)


def test_a_last_row_that_lost_only_its_line_end_is_kept(generate, out):
    generate(right, "--limit", 2)
    before = out.read_bytes()
    out.write_bytes(before.rstrip())
    generate(lambda _: completion(WRONG))
    assert out.read_bytes().startswith(before)
    assert len(read_rows(out)) == 3


@pytest.mark.parametrize(
    "flags",
    [
        ["--temperature", "nan"],
        ["--top-p", 2],
        ["--extra-body", '{"n": 2}'],
        ["--extra-body", "{"],
        ["--system", "Be brief."],
        ["--chat", "--stop", "x"],
        ["--fim", "gpt"],
        ["--label", "step=1"],
    ],
)
def test_bad_options_are_refused_before_any_file_is_made(generate, out, flags):
    with pytest.raises(InputError):
        generate(never, *flags)
    assert not out.exists()


def test_a_span_is_asked_for_with_its_suffix():
    task = Task("S/0", "a = ", ADDING.tests, "", form=AnswerForm.SPAN, suffix=" + 1  # ```")
    assert Wording().prompt_for(task, "b")[1:3] == ("a = ", " + 1  # ```")
    assert (
        Wording(chat=True)
        .prompt_for(task, "b")
        .text.endswith("````python\na = <FILL_HERE> + 1  # ```\n````")
    )


def test_provenance_has_only_the_settings_that_every_sample_shares():
    def report(*settings):
        rows = [samples(RIGHT)[0] | {"generation_settings": one} for one in settings]
        return proctor.evaluate(rows, problems=[ADD], k=1)

    mixed = report({"model": "m", "temperature": 0}, {"model": "m", "temperature": 1})
    assert mixed.provenance.generation == {"model": "m"}
    assert "different settings (temperature)" in mixed.warnings[0]
    assert (
        "generation" not in report({"model": "m"}, {"model": float("nan")}).to_dict()["provenance"]
    )


@pytest.mark.thorough
def test_a_window_of_dates_is_both_asked_and_graded(reference_data, out):
    problems = reference_data / "tasks" / "livecodebench-partial.jsonl"
    flags = ("--problems", problems, "--since", "2025-04-06", "--chat", "--grade", "--json")
    with model_server(lambda _: chat_reply("```python\nprint()\n```")) as url:
        done = run("generate", "--model", "m", "--base-url", url, "--out", out, *flags)
    wanted = [row for row in read_rows(problems) if row["contest_date"] >= "2025-04-06"]
    assert json.loads(done.stdout)["tasks"] == {"attempted": len(wanted), "total": len(wanted)}


@pytest.mark.parametrize("form", AnswerForm)
def test_every_form_of_answer_can_be_asked_for(form):
    task = replace(ADDING, form=form)
    assert "def add" in Wording(chat=True).prompt_for(task, "custom").text
    assert Wording().prompt_for(task, "custom").text.rstrip("\n") == task.prompt.rstrip("\n")
