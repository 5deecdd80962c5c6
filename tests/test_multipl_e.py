"""MultiPL-E's files, and the programs that are made of its samples. Nothing here is run."""

import functools
import gzip
import hashlib
import http.server
import json
import threading
from dataclasses import replace

import pyarrow
import pyarrow.parquet
import pytest

from proctor.benchmarks.catalogue import CATALOGUE, Clues
from proctor.benchmarks.library import own_tasks
from proctor.benchmarks.selection import infer, load, load_whole, select
from proctor.benchmarks.task_files import read_tasks
from proctor.errors import InputError, Unavailable
from proctor.extraction.extract import extract
from proctor.extraction.signs import Sign
from proctor.files.source import open_path
from proctor.generation.prompts import prompt_row
from proctor.harnesses import harness_for
from proctor.model import Extraction, Sample, Task
from proctor.samples.reader import SampleReader
from proctor.settings import Settings
from tests.languages.multipl_e_tasks import LAYOUTS, NAME
from tests.support import lines, source

CPP = LAYOUTS["cpp"]
OTHER = CPP.task | {
    "name": "HumanEval_901_half",
    "prompt": CPP.prompt.replace("twice", "half"),
    "tests": CPP.tests.replace("twice", "half"),
}


def task_in(language):
    return read_tasks(source(lines([LAYOUTS[language].task]))).tasks[0]


def graded(language, text, mode=Extraction.AUTO):
    """The program that is tried first, and the one for when that does not compile."""
    task = task_in(language)
    program, _ = extract(Sample(0, text, {}), task, mode)
    return program.source(task), program.fallback


def read(*sources, benchmark=None):
    def load_inferred(inferred):
        return load(inferred.selection, Settings.load(), print)

    reader = SampleReader(sources, None, benchmark, load_inferred)
    return [(reader.benchmark.tasks[one.task].task_id, one.text) for one in reader]


@pytest.fixture
def published(tmp_path, monkeypatch):
    """C++'s file, on a loopback server that stands in for the publisher's."""
    path = tmp_path / "site" / "humaneval-cpp" / "test-00000-of-00001.parquet"
    path.parent.mkdir(parents=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([CPP.task, OTHER]), path)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=path.parents[1])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(CATALOGUE, "multipl-e", replace(CATALOGUE["multipl-e"], url=url))
        yield path
        server.shutdown()


@pytest.mark.parametrize(
    ("benchmark", "name"), [("multipl-e", NAME), ("multipl-e-mbpp", "mbpp_900_twice")]
)
def test_each_language_has_a_part_under_multipl_es_name_for_it(benchmark, name):
    assert infer(Clues(name, {"language": "rb"}, "")).selection.name == benchmark
    for layout in LAYOUTS.values():
        short = layout.short_name.partition("_")[0]
        (file,) = select(f"{benchmark}:{short}").files.values()
        folder = f"{name.partition('_')[0].lower()}-{short}"
        assert file.url.endswith(f"/{folder}/test-00000-of-00001.parquet")


def test_a_list_of_texts_is_known_by_its_prompts():
    for language in ("cpp", "ruby", "perl", "lua", "scala", "swift"):
        assert infer(Clues("0", {}, LAYOUTS[language].prompt)).selection.name == "multipl-e"
    assert infer(Clues("0", {}, "# Python.\ndef twice(n):\n")).selection.name == "humaneval"


def test_a_download_is_kept_and_its_digest_reported(published):
    digest = hashlib.sha256(published.read_bytes()).hexdigest()
    load_whole(select("multipl-e:cpp"), Settings.load(), print)
    published.unlink()
    benchmark = load_whole(select("multipl-e:cpp"), Settings.load(offline=True), print)
    assert benchmark.sha256 == digest
    assert prompt_row(benchmark.tasks[0], "multipl-e:cpp") == {
        "task_id": NAME,
        "language": "cpp",
        "prompt": CPP.prompt.removesuffix("\n"),
        "entry_point": "twice",
        "stop": ("\n}",),
    }


def test_a_download_that_is_cut_short_is_not_kept(published, home):
    published.write_bytes(published.read_bytes()[:-10])
    with pytest.raises(Unavailable, match="cut short, or holds something else"):
        load_whole(select("multipl-e:cpp"), Settings.load(), print)
    assert not list(home.rglob("*.parquet"))


@pytest.mark.parametrize("language", LAYOUTS)
def test_a_completion_makes_the_program_that_multipl_e_would_run(language):
    layout, task = LAYOUTS[language], task_in(language)
    assert Task.from_json(task.as_json) == task
    theirs = f"{layout.prompt}{layout.right}\n{layout.tests}"
    ran_on = f"{layout.right}{layout.stop_tokens[0]} and more"
    for text, mode in (
        (layout.right, Extraction.AUTO),
        (layout.right, Extraction.NONE),
        (layout.prompt + layout.right, Extraction.AUTO),
        (ran_on, Extraction.BASE),
        (layout.prompt + ran_on, Extraction.BASE),
        (layout.right + "<|endoftext|>more", Extraction.BASE),
    ):
        assert (graded(language, text, mode)[0] + task.tests.source).startswith(theirs)


@pytest.mark.parametrize(
    "text",
    [
        "    2 * n\n}",
        "    2 * n\n}\n\nfn main() {\n    broken(",
        "    2 * n\n}\n```\nThat doubles it.",
        "PROMPT    2 * n\n}\n",
        "fn twice(n: isize) -> isize {\n    2 * n\n}",
        "Here's my answer.\nfn twice(n: isize) -> isize {\n    2 * n\n}\nIt's short.",
        "```rust\n    2 * n\n```",
        "```rust\n    2 * n\n}\n```",
        "```rs\nfn twice(n: isize) -> isize {\n    2 * n\n```",
        "<think>fn twice() { 0 }</think>\n```\nPROMPT    2 * n\n}\n```\n```sh\nrustc main.rs\n```",
        "```rust\nfn twice(n: isize) -> isize {\n    2 * n\n}\n```\n```rust\nfn main() { twice(1); }\n```",
    ],
)
def test_the_function_is_closed_exactly_once(text):
    first, fallback = graded("rust", text.replace("PROMPT", LAYOUTS["rust"].prompt))
    code = [line for line in (fallback or first).split("\n") if line and not line.startswith("/")]
    assert code == [
        "use std::collections::HashMap;",
        "fn twice(n: isize) -> isize {",
        "    2 * n",
        "}",
    ]


def test_a_task_has_its_languages_time_limit():
    limits = [harness_for(task_in(one)).default_limits.seconds for one in ("rust", "cpp", "go")]
    assert limits == [5, 15, 30]


def test_a_type_of_the_prompt_is_there_once_whether_or_not_the_reply_repeats_it():
    union = "union Either{\n    long f0;\n};\n"
    task = replace(task_in("cpp"), prompt=union + CPP.prompt)
    for repeated in ("", union):
        reply = f"```cpp\n{repeated}long twice(long n) {{ return 2 * n; }}\n```"
        assert extract(Sample(0, reply, {}), task, Extraction.AUTO)[0].code.count(union) == 1


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("ruby", "def twice(n)\n  2 * n\nend\nn = Integer(input)\nputs twice(n)"),
        ("lua", "local function twice(n)\n  return 2 * n\nend\nlocal n = input()\nprint(twice(n))"),
        ("swift", "func twice(n: Int) -> Int {\n  2 * n\n}\nlet n = input()!\nprint(twice(n: n))"),
    ],
)
def test_an_examples_variable_is_dropped_though_a_parameter_has_its_name(language, code):
    first, _ = graded(language, f"```{language}\n{code}\n```")
    assert ("2 * n" in first, "input" in first) == (True, False)


def test_each_of_swifts_extensions_is_there_once():
    first, _ = graded("swift", f"```swift\n{LAYOUTS['swift'].reply}\n```")
    assert [first.count(one) for one in ("extension Int: Error", "extension Int {")] == [1, 1]


@pytest.mark.parametrize(
    ("language", "body", "helper"),
    [
        ("swift", "    return n.doubled\n}\n", "extension Int {\n    var doubled: Int { 2 * self }\n}"),
        ("rust", "    n.doubled()\n}\n", "trait Twice { fn doubled(self) -> Self; }\nimpl Twice for isize {\n    fn doubled(self) -> Self { 2 * self }\n}"),
        ("rust", "    max(n, 2 * n)\n}\n", "use std::cmp::max;"),
        ("bash", '    echo "$(times $1 2)"\n}\n', "times() {\n    echo $(($1 * $2))\n}"),
        ("java", "        return times(n);\n    }\n", "    static long times(long n) { return 2 * n; }"),
    ],
)  # fmt: skip
def test_what_follows_the_function_is_kept_where_it_may_need_it(language, body, helper):
    first, fallback = graded(language, f"{body}\n{helper}\n\nThat is all")
    assert helper in (fallback or first)
    assert "That is all" not in (fallback or first)


def test_a_model_that_ran_on_is_noticed():
    task, right = task_in("javascript"), LAYOUTS["javascript"].right
    assert not extract(Sample(0, right, {}), task, Extraction.AUTO)[1]
    ran_on = Sample(0, f"{right}\nconsole.log(twice(1))", {})
    assert extract(ran_on, task, Extraction.AUTO)[1] is Sign.RUNS_ON


def test_copies_of_the_tasks_in_other_layouts_are_the_same_tasks():
    renamed = {key: value for key, value in CPP.task.items() if key != "tests"}
    for row in (
        CPP.task | {"task_id": NAME, "gpt_solution": "..."},
        CPP.task | {"stop_tokens": None},
        CPP.task | {"stop_tokens": "['\\n}']"},
        renamed | {"test": CPP.tests[1:], "entry_point": "twice"},
    ):
        assert read_tasks(source(lines([row]))).tasks == [task_in("cpp")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"language": "rkt"}, "in 'rkt'. proctor grades cpp, rs"),
        ({"name": ""}, "name is empty"),
        ({"tests": "}\n"}, "any code would pass"),
        ({"tests": "}\nvoid check() {}"}, "must hold the main function"),
        ({"prompt": "// Double it."}, "signature"),
        ({"stop_tokens": [1]}, "stop_tokens should be a list"),
        (LAYOUTS["go"].task | {"tests": "func check() {}"}, "no function like TestName"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        read_tasks(source(lines([CPP.task | changes])))


def test_a_folder_gives_each_tasks_samples_once(published, tmp_path):
    def results(task, text):
        program = f"{task['prompt']}{text}\n{task['tests']}"
        return {"results": [{"program": program, "status": "OK", "exit_code": 0}]} | task

    folder = tmp_path / "run"
    folder.mkdir()
    files = {
        f"{NAME}.json.gz": CPP.task | {"completions": ["a", "b"]},
        f"{NAME}.results.json.gz": results(CPP.task, "a"),
        "HumanEval_901_half.results.json": results(OTHER, "c"),
    }
    for name, content in files.items():
        data = json.dumps(content, indent=2).encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    expected = [(NAME, "a"), (NAME, "b"), (OTHER["name"], OTHER["prompt"] + "c")]
    assert read(open_path(folder)) == expected
    completions, repeated, other = (source((folder / n).read_bytes(), n) for n in files)
    assert read(completions, other) == expected
    with pytest.raises(InputError, match="count each twice"):
        read(completions, repeated)
    (folder / f"{NAME}.json.gz").write_bytes(gzip.compress(b"{}")[:-4])
    with pytest.raises(InputError, match=f"{NAME}.json.gz is damaged"):
        open_path(folder)


def test_bigcodes_lists_find_their_tasks_in_any_order_and_wording(published):
    texts = [OTHER["prompt"].replace("Don't", "Do") + "a", CPP.prompt + "b"]
    content = json.dumps([[text] for text in texts])
    expected = [(OTHER["name"], texts[0]), (NAME, texts[1])]
    assert read(source(content, "generations_multiple-cpp.json")) == expected
    own = own_tasks("custom", read_tasks(source(lines([CPP.task, OTHER]))))
    assert read(source(content), benchmark=own) == expected
    with pytest.raises(InputError, match="--benchmark multipl-e:cpp"):
        read(source(content))


def test_samples_in_a_table_or_another_language(published):
    assert read(source(f"name,language,completion\n{NAME},cpp,a\n")) == [(NAME, "a")]
    with pytest.raises(InputError, match="in 'rkt'"):
        read(source(lines([{"name": NAME, "language": "rkt", "completions": ["a"]}])))
