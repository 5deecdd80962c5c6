import json
import re

import pytest

from devtools.model_server import completion, model_server, refusal
from devtools.reference import read_rows, write_rows
from proctor.errors import Conflict, InputError
from tests.commands import run
from tests.support import ADD

BEFORE, MIDDLE, AFTER = "def add(a, b):\n", "    total = a + b\n", "    return total\n"
LAYOUTS = {
    "qwen": f"<|fim_prefix|>{BEFORE}<|fim_suffix|>{AFTER}<|fim_middle|>",
    "starcoder": f"<fim_prefix>{BEFORE}<fim_suffix>{AFTER}<fim_middle>",
    "codellama": f"<PRE> {BEFORE} <SUF>{AFTER} <MID>",
    "codestral": f"[SUFFIX]{AFTER}[PREFIX]{BEFORE}",
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "samples.jsonl"


@pytest.fixture
def generate(tmp_path, out):
    problems = write_rows(tmp_path / "gaps.jsonl", [ADD | {"prompt": BEFORE, "suffix": AFTER}])

    def generate(answer, *flags):
        with model_server(answer) as url:
            given = ("--problems", problems, "--model", "step-500", "--base-url", url)
            return run("generate", *given, "--out", out, "--grade", "--json", *flags)

    return generate


def passed(done):
    return json.loads(done.stdout)["samples"]["passed"]


def counted(answer, tokens):
    status, body = answer
    return status, body | {"usage": {"prompt_tokens": tokens}}


def model(layout, refuses_suffix=False, text=MIDDLE):
    """Each of its markers is one token, as is any other character. It fills only its own layout."""
    markers = filter(None, re.split(f"{re.escape(BEFORE)}|{AFTER}", layout))
    token = re.compile("|".join([*map(re.escape, markers), "."]), re.DOTALL)

    def answer(asked):
        if refuses_suffix and "suffix" in asked.body:
            return refusal(400, "suffix is not currently supported")
        prompt = asked.body["prompt"]
        reply = completion(text if prompt == layout else "    return 0\n")
        return counted(reply, len(token.findall(prompt)))

    return answer


@pytest.mark.parametrize("refuses_suffix", [True, False])
@pytest.mark.parametrize("family", LAYOUTS)
def test_a_model_is_asked_with_its_own_tokens_whatever_its_name(generate, family, refuses_suffix):
    done = generate(model(LAYOUTS[family], refuses_suffix))
    assert passed(done) == 1
    assert json.loads(done.stdout)["provenance"]["generation"]["fim"] == family


def test_what_follows_the_end_of_the_gap_is_cut(generate):
    def as_vllm(asked):
        end = "" if asked.body.get("skip_special_tokens", True) else "<file_sep>"
        return model(LAYOUTS["starcoder"], text=f"{MIDDLE}{end}a.py\n(")(asked)

    assert passed(generate(as_vllm)) == 1


def test_a_model_with_no_such_tokens_is_refused(generate, out):
    with pytest.raises(InputError, match=r"does not show `suffix` to the model.*--fim"):
        generate(model(BEFORE))
    assert not out.exists()


def test_tokens_that_proctor_does_not_know_go_in_a_template(generate, tmp_path):
    (tmp_path / "gap.txt").write_text("<a>{{ suffix }}<b>{{ prompt }}<c>\n")
    answer = model(f"<a>{AFTER}<b>{BEFORE}<c>", refuses_suffix=True)
    assert passed(generate(answer, "--template", tmp_path / "gap.txt")) == 1


def test_a_family_that_is_named_needs_no_trial(generate):
    asked = []
    done = generate(lambda one: asked.append(one.body) or completion(MIDDLE), "--fim", "qwen")
    assert (passed(done), [one["prompt"] for one in asked]) == (1, [LAYOUTS["qwen"]])
    assert "suffix" not in asked[0]


def reading_the_suffix(asked):
    return counted(completion(MIDDLE), len(asked.body["prompt"] + asked.body["suffix"]))


def test_a_server_that_reads_the_suffix_gets_it(generate):
    done = generate(reading_the_suffix)
    assert (passed(done), "Warning" in done.stderr) == (1, False)


def test_a_server_that_counts_no_tokens_gets_it_with_a_warning(generate):
    done = generate(lambda _: completion(MIDDLE))
    assert (passed(done), "Warning: the server did not count" in done.stderr) == (1, True)


def test_a_file_goes_on_as_it_began(generate, out):
    generate(model(LAYOUTS["qwen"]), "--temperature", 1)
    assert passed(generate(model(LAYOUTS["qwen"]), "--temperature", 1, "--n", 2)) == 2
    out.unlink()
    generate(reading_the_suffix, "--temperature", 1)
    with pytest.raises(Conflict, match="begun on a server that reads `suffix`"):
        generate(model(LAYOUTS["qwen"]), "--temperature", 1, "--n", 2)
    assert len(read_rows(out)) == 1
