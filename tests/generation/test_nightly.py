import json

from devtools.model_server import completion, model_server, refusal
from devtools.reference import write_rows
from proctor.nightly.config import Entry
from tests.commands import run
from tests.support import ADD, RIGHT, WRONG

CONFIG = """
[[entry]]
series = "served"
problems = "tasks.jsonl"
model = "lab/ckpt-400"
base_url = "{url}"
generate = {{ max_tokens = 50, retries = 0 }}
"""


def test_a_served_model_is_asked_once_a_night_and_gated(tmp_path):
    tasks = [
        ADD | {"task_id": f"Own/{n}", "prompt": f"{ADD['prompt']}    # {n}\n"} for n in range(12)
    ]
    write_rows(tmp_path / "tasks.jsonl", tasks)

    def night(answer):
        asked = []
        with model_server(lambda one: asked.append(one) or answer(one)) as url:
            (tmp_path / "nightly.toml").write_text(CONFIG.format(url=url))
            status = run("nightly", tmp_path / "nightly.toml").exit_code
        lines = json.loads((tmp_path / "nightly" / "summary.json").read_text())
        assert {one.body["max_tokens"] for one in asked} <= {50}
        return status, [line["outcome"] for line in lines], len(asked)

    def let_a_day_pass(day):
        newest = max((tmp_path / "nightly" / "samples").glob("*/*"))
        newest.rename(newest.with_stem(f"2020-01-0{day}T020000Z"))

    def one_fails(asked):
        return refusal(500) if "# 3" in asked.body["prompt"] else completion(RIGHT)

    assert night(one_fails) == (3, ["not graded"], 12)
    assert "Requests failed for Own/3" in (tmp_path / "nightly" / "summary.md").read_text()
    assert night(lambda _: completion(RIGHT)) == (0, ["no baseline"], 1)
    assert night(lambda _: completion(WRONG)) == (0, ["no new file"], 0)
    let_a_day_pass(1)
    assert night(one_fails) == (3, ["not graded"], 12)
    let_a_day_pass(2)  # What that night left unfinished is no part of the next.
    assert night(lambda _: completion(WRONG)) == (1, ["regressed"], 12)


def test_an_entry_with_a_limit_is_gated(tmp_path):
    write_rows(tmp_path / "tasks.jsonl", [ADD | {"task_id": f"Own/{n}"} for n in range(20)])

    def night(limit, answer):
        with model_server(lambda _: completion(answer)) as url:
            config = CONFIG.format(url=url).replace("retries = 0", f"limit = {limit}")
            (tmp_path / "nightly.toml").write_text(config)
            status = run("nightly", tmp_path / "nightly.toml").exit_code
        (newest,) = (tmp_path / "nightly" / "samples").glob("*/*Z.jsonl")
        newest.unlink()
        lines = json.loads((tmp_path / "nightly" / "summary.json").read_text())
        return status, *(line["outcome"] for line in lines)

    assert night(12, RIGHT) == (0, "no baseline")
    assert night(8, f"{RIGHT}  # Another file, on fewer tasks.") == (0, "steady")
    assert night(8, WRONG) == (1, "regressed")


def test_an_entry_needs_files_or_a_model_and_not_both(tmp_path):
    (tmp_path / "nightly.toml").write_text(
        '[[entry]]\nseries = "a"\n[[entry]]\nseries = "b"\nfiles = "*"\nmodel = "m"\nbase_url = "u"\n'
    )
    done = run("nightly", tmp_path / "nightly.toml")
    assert (done.exit_code, done.stdout.count("needs either files, or a model")) == (2, 2)


def test_the_setup_holds_how_samples_are_drawn_and_not_the_model_or_its_address():
    def setup(model="a", base_url="http://127.0.0.1:1", **generate):
        return Entry(series="s", model=model, base_url=base_url, generate=generate).setup()

    assert setup() == setup("b", "http://127.0.0.1:2", concurrency=2)
    assert len({setup(), setup(temperature=0.5), setup(chat=True), setup(limit=5)}) == 4
