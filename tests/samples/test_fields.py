"""Where a row's task and text are found: by their usual names, or by a path."""

import json

import pytest

import proctor
from proctor.errors import InputError
from proctor.model.options import RunOptions
from proctor.samples.reader import SampleReader
from tests.samples.test_readers import CLEAN, table
from tests.support import ADD, RIGHT, lines, source


@pytest.fixture
def read(humaneval):
    def read(content, field=None, **more):
        reader = SampleReader([source(content)], field, None, lambda _: humaneval, **more)
        return list(reader), reader

    return read


def rows(make):
    return [make(f"HumanEval/{n}", text) for n, text in CLEAN]


@pytest.mark.parametrize(
    ("content", "field", "id_field"),
    [
        (lines(rows(lambda i, t: {"id": 99, "a": {"b": [{"c": i}]}, "code": t})), None, "a.b.0.c"),
        (lines(rows(lambda i, t: {"x.id": i, "x.text": t, "x": {"text": ""}})), "x.text", "x.id"),
        (lines(rows(lambda i, t: {"v1.5": {"n": i, "a.b": [t]}})), "v1.5.a.b.0", "v1.5.n"),
        (lines(rows(lambda i, t: {"uid": i, "turns": ["?", t]})), "turns.-1", "UID"),
        (lines(rows(lambda i, t: {"uid": i, "samples": [{"text": t}]})), None, "uid"),
        (json.dumps({"uid": "a", "data": rows(lambda i, t: {"uid": i, "code": t})}), None, "uid"),
        (table(rows(lambda i, t: {"meta.name": i, "out": t})), "out", "meta.name"),
        (
            lines(rows(lambda i, t: {"doc": {"name": i}, "filtered_resps": [[t]]})),
            None,
            "doc.name",
        ),
        (
            lines(rows(lambda i, t: {"custom_id": "a", "n": i, "response": {"body": {"text": t}}})),
            None,
            "n",
        ),
    ],
    ids=["path", "dots", "both", "last", "lists", "document", "CSV", "lm-eval", "batch"],
)
def test_any_shape_is_read_by_paths(read, content, field, id_field):
    found, _ = read(content, field, id_field=id_field)
    assert [sample[:2] for sample in found] == CLEAN


@pytest.mark.parametrize(
    "content",
    [
        lines(rows(lambda i, t: {"id": 99, "metadata": {"task_id": i}, "code": t})),
        lines(rows(lambda i, t: {"id": 99, "gold": i, "prediction": t})),
        lines(rows(lambda i, t: {"key": f"{i}-0", "response": {"candidates": [{"content": t}]}})),
        lines(rows(lambda i, t: {"task_id": i, "solution": t, "raw_output": "Hm."})),
        lines(rows(lambda i, t: {"id": i[-1], "samples": [{"id": 7, "text": t}]})),
        json.dumps({"id": "run-7", "results": rows(lambda i, t: {"task_id": i, "code": t})}),
        json.dumps(dict(enumerate(rows(lambda i, t: {"task_id": i, "code": t})))),
    ],
    ids=["metadata", "gold", "key", "raw beside", "row of rows", "summary", "pandas index"],
)
def test_the_usual_places_need_no_option(read, content):
    assert [sample[:2] for sample in read(content)[0]] == CLEAN


def test_a_path_that_leads_nowhere_says_where_it_ended(read):
    content = lines([{"task_id": 0, "a": {"body": "x"}, "code": ""}])
    with pytest.raises(InputError, match=r"no field 'a\.text'.*'a' has 'body'"):
        read(content, "a.text")
    with pytest.raises(InputError, match="no field 'uid'"):
        read(content, id_field="uid")
    with pytest.raises(InputError, match="--id-field"):
        read(lines([{"uid": 0, "code": ""}]))


@pytest.mark.parametrize(
    ("reply", "cut_off"),
    [
        ({"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}]}, True),
        ({"candidates": [{"content": {}, "finish_reason": "MAX_TOKENS"}]}, True),
        ({"candidates": [{"finishReason": "RECITATION", "index": 0}]}, False),
        ({"promptFeedback": {"blockReason": "OTHER"}}, False),
        ({"choices": [{"message": {"role": "assistant"}, "finish_reason": "length"}]}, True),
        ({"choices": [], "error": "timed out"}, False),
    ],
)
@pytest.mark.parametrize("id_key", ["key", "task_id"])
def test_a_reply_with_no_text_is_one_empty_sample(read, id_key, reply, cut_off):
    found, reader = read(
        lines(
            [
                {id_key: "HumanEval/0", "response": {"text": "x"}},
                {id_key: "HumanEval/1", "response": reply},
            ]
        )
    )
    if "error" in reply and id_key == "key":
        assert (len(found), reader.failed_requests) == (1, 1)
    else:
        assert (found[1].text or "", found[1].cut_off) == ("", cut_off)


def test_a_row_with_an_error_in_place_of_a_reply_is_a_failed_request(read):
    failed = [{"key": "HumanEval/1", "error": {"code": 8}}, {"task_id": 2, "error": "429"}]
    for field in (None, "code"):
        found, reader = read(lines([{"task_id": 0, "code": ""}, *failed]), field)
        assert (len(found), reader.failed_requests) == (1, 2)


def test_text_under_an_unknown_name_is_not_taken_for_an_empty_reply(read):
    with pytest.raises(InputError, match="should be text"):
        read(lines([{"task_id": 0, "response": {"role": "assistant", "body": RIGHT}}]))


def test_both_options_reach_code_and_multiple_choice():
    options = {"field": "a.out", "id_field": "a.n"}
    code = proctor.evaluate([{"a": {"n": "Own/0", "out": RIGHT}}], problems=[ADD], **options)
    choice = proctor.evaluate([{"a": {"n": 2, "out": "C"}}], benchmark="hellaswag", **options)
    assert (code.samples.passed, choice.samples.passed) == (1, 1)


def test_options_without_id_field_are_stored_and_hashed_as_before():
    assert "id_field" not in RunOptions().model_dump()
    assert RunOptions(id_field="a").model_dump()["id_field"] == "a"
