import contextlib
import csv
import gzip
import io
import json
import sys
import tracemalloc

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proctor.errors import InputError, TooLarge
from proctor.files import source as sources
from proctor.samples.reader import SampleReader
from tests.sandbox.test_wire import damaged
from tests.support import lines, source

TEXTS = ['    return "a,b;c"\n', "    x = 'é\u2028'\n\n\treturn x\n", "    return 1"]
ROWS = [{"task_id": f"HumanEval/{n}", "completion": text} for n, text in enumerate(TEXTS)]
CLEAN = list(enumerate(TEXTS))


@pytest.fixture(scope="session")
def read(humaneval):
    def read(*contents, field=None, benchmark=None):
        files = [one if isinstance(one, sources.Source) else source(one) for one in contents]
        reader = SampleReader(files, field, benchmark, lambda _: humaneval)
        return list(reader), reader

    return read


def table(rows=ROWS, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return text.getvalue()


def parquet(rows):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    return file.getvalue()


def renamed(id_key="task_id", text_key="completion", task=lambda n: f"HumanEval/{n}", wrap=str):
    return lines({id_key: task(n), text_key: wrap(text)} for n, text in CLEAN)


def batch(choice):
    return lines(
        {
            "id": "batch_req_1",
            "custom_id": f"HumanEval/{n}-sample-10",
            "response": {"status_code": 200, "body": {"choices": [choice(text)]}},
            "error": None,
        }
        for n, text in CLEAN
    )


RAW = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
FORMS = {
    "JSON Lines": RAW,
    "no last newline": RAW.rstrip("\n"),
    "BOM": "\ufeff" + RAW,
    "shards with BOMs joined": RAW.replace('{"task', '\ufeff{"task'),
    "UTF-16": RAW.encode("utf-16"),
    "UTF-16 big-endian, no BOM": RAW.encode("utf-16-be"),
    "CRLF and blank lines": "\r\n" + RAW.replace("}\n", "}\r\n \r\n"),
    "pretty objects": "".join(json.dumps(row, indent=2) for row in ROWS),
    "commas after rows": RAW.replace("}\n", "},\n"),
    "gzip": gzip.compress(RAW.encode()),
    "gzip in members": b"".join(gzip.compress(lines([row]).encode()) for row in ROWS),
    "array": json.dumps(ROWS, indent=1),
    "request": json.dumps({"samples": ROWS, "k": [1]}),
    "by task": json.dumps({row["task_id"]: [row["completion"]] for row in ROWS}),
    "pandas columns": json.dumps({k: {str(n): r[k] for n, r in enumerate(ROWS)} for k in ROWS[0]}),
    "other case": renamed("Task ID", "Completion"),
    **{key: renamed(text_key=key) for key in ("generation", "response", "output", "code")},
    "list": renamed(text_key="completions", wrap=lambda text: [text]),
    "conversation": renamed(
        text_key="response",
        wrap=lambda text: [
            {"role": "user", "content": "?"},
            {"role": "assistant", "content": text},
        ],
    ),
    **{
        f"ids like {form}": renamed(task=form.format)
        for form in ("HumanEval_{}", "humaneval/{}", "Python/{}", "{}", "{}.0")
    },
    "ids as numbers": renamed(task=int),
    "CSV": table(),
    "CSV with an index": table([{"": n, **row} for n, row in enumerate(ROWS)]),
    "TSV": table(delimiter="\t", lineterminator="\n"),
    "semicolons, title, UTF-16": ("Run 7;\r\n;\r\n" + table(delimiter=";") + ";\r\n").encode(
        "utf-16"
    ),
    "Parquet": parquet(ROWS),
    "bigcode": json.dumps([[text] for text in TEXTS]),
    "EvalPlus results": json.dumps(
        {"date": "", "eval": {row["task_id"]: [{"solution": row["completion"]}] for row in ROWS}}
    ),
    "lm-eval": lines({"doc": row, "filtered_resps": [[row["completion"]]]} for row in ROWS),
    "lm-eval, one sample": lines({"doc": r, "filtered_resps": [r["completion"]]} for r in ROWS),
    "OpenAI chat": batch(lambda text: {"message": {"content": text}, "finish_reason": "stop"}),
    "OpenAI text": batch(lambda text: {"text": text}),
    "OpenAI Responses": batch(
        lambda text: {
            "text": {"format": {}},
            "output": [{"type": "reasoning"}, {"type": "message", "content": [{"text": text}]}],
        }
    ),
    "a counter before the id": renamed("custom_id", task="7-HumanEval/{}".format),
    "parts of a message": renamed(
        text_key="response",
        wrap=lambda text: [
            {"type": "thinking", "thinking": "Hm."},
            *({"type": "text", "text": part} for part in (text[:6], text[6:])),
        ],
    ),
    "a chat pipeline": renamed(
        wrap=lambda text: [{"generated_text": [{"role": "user"}, {"content": text}]}]
    ),
    "an outcome beside the text": renamed(wrap=lambda text: {"text": text, "output": "passed"}),
    "a cell like a header": table([{"id": n, "kind": "task", "code": t} for n, t in CLEAN]),
    "a model's own field": renamed(text_key="model_response"),
    "a name under task": lines({"task": "he", "id": f"HumanEval/{n}", "code": t} for n, t in CLEAN),
    "a title like a header": "Task;HumanEval\n" + table(delimiter=";"),
    **{
        f"a list in a cell, by {form.__name__}": table(
            [{"id": n, "completions": form([text])} for n, text in CLEAN]
        )
        for form in (repr, json.dumps)
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_samples(read, form):
    found, _ = read(FORMS[form])
    assert [(sample.task, sample.text) for sample in found] == CLEAN


def test_windows_1252_is_read_with_a_warning(read):
    found, reader = read(table([{"task_id": 0, "completion": "# café"}]).encode("cp1252"))
    assert found[0].text == "# café"
    assert "Windows-1252" in reader.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("text", ["é", "x = '€'", "[[(())]];;; # ½²", "àèìòù" * 9, "ü ß Ä"])
def test_a_short_file_is_never_garbled(read, encoding, text):
    (sample,), _ = read(table([{"id": 0, "code": text}]).encode(encoding))
    assert sample.text == text


def test_windows_1252_is_found_far_into_a_file(read):
    rows = [{"id": 0, "code": text} for text in ["x" * 100_000] * 25 + ["# café"]]
    assert read(table(rows).encode("cp1252"))[0][-1].text == "# café"


def test_plain_utf_8_does_not_load_the_library_that_guesses(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "charset_normalizer", None)
    assert read(table([{"id": 0, "code": "# café"}]))[0][0].text == "# café"


def test_an_evalplus_folder_is_read_in_numeric_order(read, tmp_path):
    for task, number in ((10, 0), (2, 10), (2, 9)):
        (tmp_path / f"HumanEval_{task}").mkdir(exist_ok=True)
        (tmp_path / f"HumanEval_{task}" / f"{number}.py").write_text(f"x = {number}")
    found, _ = read(sources.open_path(tmp_path))
    assert [sample[:2] for sample in found] == [(2, "x = 9"), (2, "x = 10"), (10, "x = 0")]


def test_solution_wins_over_completion(read):
    (sample,), _ = read(lines([{"task_id": 0, "completion": "a", "solution": "b"}]))
    assert (sample.text, sample.whole) == ("b", True)


def test_a_bigcode_shard_is_placed_by_its_prompts(read, humaneval):
    found, _ = read(json.dumps([[task.prompt.strip() + "\n"] for task in humaneval.tasks[80:82]]))
    assert [sample.task for sample in found] == [80, 81]


def test_a_list_that_numpy_printed_is_read(read):
    found, _ = read(table([{"id": 0, "completions": "['a\\n'\n \"it's\" None]"}]))
    assert [sample.text for sample in found] == ["a\n", "it's", None]


def test_numbers_that_name_other_tasks_are_pointed_out(read, humaneval):
    prompts = list(enumerate(task.prompt for task in humaneval.tasks[:5]))

    def numbered(shift):
        return lines({"id": n + shift, "prompt": p, "code": ""} for n, p in prompts)

    assert read(numbered(0))[1].warnings == []
    with pytest.raises(InputError, match="start from 1"):
        read(numbered(1))


def test_failed_requests_are_left_out_and_counted(read):
    failed = [
        {"custom_id": "HumanEval/1-0", "response": None, "error": {"code": "server_error"}},
        {"custom_id": "HumanEval/1-1", "response": {"status_code": 429, "body": {}}},
    ]
    found, reader = read(batch(lambda t: {"text": t, "finish_reason": "length"}) + lines(failed))
    assert ([sample.cut_off for sample in found], reader.failed_requests) == ([True] * 3, 2)


def test_a_field_may_be_named_or_be_a_path(read):
    row = {"task_id": 0, "code": "a", "response": "b", "reply": {"parts": [{"body": "c"}]}}
    assert read(lines([row]), field="Response")[0][0].text == "b"
    assert read(lines([row]), field="reply.parts.0.body")[0][0].text == "c"


def test_a_file_larger_than_the_window_is_read_whole(read):
    rows = [{"task_id": n % 164, "completion": f"{n:9}" * 300} for n in range(8000)]
    for content in (lines(rows), json.dumps({"samples": rows}), table(rows)):
        assert [sample.text for sample in read(content)[0]] == [row["completion"] for row in rows]


GOOD = lines(ROWS[:1])
BAD = {
    "empty": ("", "file is empty"),
    "blank": ("\n \n", "holds no samples"),
    "empty array": ("[]", "holds no samples"),
    "cut short": (GOOD + GOOD[:30], "line 2: the file ends in mid-row"),
    "cut short at once": (GOOD[:30], "line 1: the file ends in mid-row"),
    "array cut short": (json.dumps(ROWS)[:-1], "cut short"),
    "gzip cut short": (gzip.compress(RAW.encode())[:-9], "gzip file that is cut short"),
    "CSV cut short": (table()[:40], "line 2: .*a quote is never closed"),
    "Parquet cut short": (parquet(ROWS)[:-20], "damaged or cut short"),
    "broken row": (GOOD + GOOD[:30] + "\n" + GOOD, "line 2: a string is not closed"),
    "unclosed row": (GOOD + GOOD[:-2] + "\n" + GOOD, "line 2: this row is not closed"),
    "words between rows": (GOOD + "done\n" + GOOD, "line 2: this is not valid JSON"),
    "in a fence": (f"```json\n{GOOD}```\n", "line 1: .*Markdown fences"),
    "Python's repr": (str(ROWS[0]), "json.dumps"),
    "binary": (b"\x7fELF\x02\x01\x01\0\0\0", "binary file"),
    "Shift JIS": ("id,code\n0,# 「答え」\n".encode("shift_jis"), "line 2: this is not utf-8"),
    "two encodings": ("id,code\n0,é\n".encode() + b"1,\xe9\n", "line 3: this is not utf-8"),
    "Excel": (b"PK\x03\x04...", "save it as CSV"),
    "unknown task": (GOOD + GOOD.replace("/0", "/164"), "line 2: humaneval has no task"),
    "unknown benchmark": (GOOD.replace("HumanEval", "Other"), "--problems"),
    "ids that cannot tell": (GOOD.replace("HumanEval", "python"), "humaneval-xl"),
    "no id": (GOOD + '{"completion": ""}', "line 2: it has no task_id"),
    "no text": ('{"task_id": 0, "body": ""}', "'body'; name the text's with --field"),
    "not text": ('{"task_id": 0, "completion": 5}', "should be text, not 5"),
    "two texts": ('{"task_id": 0, "code": "", "output": ""}', "code or output.*--field"),
    "a reference": ('{"id": 0, "solution": "", "prediction": ""}', "solution or prediction"),
    "an abridged list": ("id,completions\n0,['a' ... 'z']\n", "line 2: .*abridged"),
    "unnamed columns": ('[["HumanEval/0", "pass"]]', "no names"),
    "two filters": (
        lines({"doc": ROWS[0], "filtered_resps": [""], "filter": name} for name in "ab"),
        "line 2: .*`filter`",
    ),
    "tasks": ('{"task_id": 0, "prompt": "", "test": ""}', "file of tasks.*--problems"),
    "ragged CSV": ("task_id,completion\n0,a,b\n", "line 2: 3 cells"),
}


@pytest.mark.parametrize("kind", BAD)
def test_bad_input_is_named_with_its_place(read, kind):
    content, message = BAD[kind]
    with pytest.raises(InputError, match=message):
        read(content)


def test_the_first_several_faults_are_listed_at_once(read):
    with pytest.raises(InputError) as caught:
        read(GOOD + '{"task_id": 999, "completion": ""}\n{oops}\n' * 50)
    places = [problem.partition(":")[0] for problem in caught.value.problems[:-1]]
    assert places == [f"file, line {n}" for n in range(2, 12)]


def test_an_empty_shard_is_refused(read):
    with pytest.raises(InputError, match="shard-1 is empty"):
        read(GOOD, source("", "shard-1"))


def bomb(head, piece, mebibytes):
    return gzip.compress(head) + gzip.compress(piece * ((1 << 20) // len(piece))) * mebibytes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: bomb(b"", b"\0", 5000), "128 MiB"),
        (lambda: bomb(b"", b"x" * 9999 + b"\n", 2100), "2 GiB"),
        (lambda: bomb(b"", GOOD.encode(), 200), "2,000,000 rows"),
        (lambda: bomb(b"", b"\n", 100), "blank space"),
        (lambda: bomb(b'{"task_id": 0, "completion": "', b"x", 100), "4 MiB"),
        (lambda: bomb(b'task_id,completion\n0,"', b"x" * 50 + b"\n", 100), "4 MiB"),
        (lambda: bomb(b"[", GOOD.strip().encode() + b",", 130), "128 MiB"),
        (lambda: '{"task_id": 0, "x": ' + "[" * 101 + "]" * 101 + "}", "100 deep"),
        (lambda: GOOD + '{"x": ' + "[" * 100_000, "100 deep"),
    ],
)
@pytest.mark.thorough
def test_input_past_a_limit_is_refused_in_bounded_memory(read, content, message):
    content = content()
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge, match=message):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


AS_BYTES = [form.encode() if isinstance(form, str) else form for form in FORMS.values()]
KEYS = st.sampled_from(
    [
        "task_id",
        "completion",
        "completions",
        "solution",
        "samples",
        "eval",
        "doc",
        "filtered_resps",
        "custom_id",
        "response",
        "body",
        "choices",
        "message",
        "content",
        "text",
        "error",
        "role",
        "type",
        "finish_reason",
        "result",
        "HumanEval/0",
    ]
)
JSON = st.recursive(
    st.none() | st.integers(0, 3) | st.floats() | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.binary() | damaged(st.sampled_from(AS_BYTES)) | JSON.map(json.dumps))
def test_any_bytes_end_in_samples_or_a_clean_error(read, content):
    with contextlib.suppress(InputError):
        found, _ = read(content)
        assert found
        assert all(sample.text is None or isinstance(sample.text, str) for sample in found)


def test_the_raw_and_sanitized_files_of_evalplus_are_not_shards_of_one_run(read):
    def files(*names):
        return [source(lines(ROWS), name) for name in names]

    with pytest.raises(InputError, match="each would count twice"):
        read(*files("out/7b.jsonl", "out/7b.raw.jsonl"))
    found, _ = read(*files("first/7b.raw.jsonl", "second/7b.raw.jsonl", "third/7b.jsonl"))
    assert len(found) == 3 * len(ROWS)
