"""The dashboard, in Chromium, against one server whose runs each test leaves as it found them.

After a change to the pages, also run the slow tests here: `pytest -m "slow or not slow" FILE`.
"""

import re
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect

import proctor
from devtools.reference import write_rows
from devtools.stack import Stack
from tests.service.browser import (
    HTML,
    OUT_OF_SIGHT,
    PHONE,
    expect_fit_for_a_phone,
    follow,
    search,
    use_key,
)
from tests.service.conftest import add_team
from tests.support import ADD, DOUBLE, ENDLESS, RIGHT, WRONG, distinct, samples
from tests.test_comparing import TASKS, model

pytestmark = pytest.mark.thorough

CHAT_REPLY = "Here it is:\n\n```python\ndef add(a, b):\n    return a * b\n```\nGood luck!"


def make_runs(client):
    runs = {}

    def run(name, rows, problems=TASKS, **options):
        runs[name] = client.evaluate(rows, problems=problems, name=name, **options).id

    for step, right in ((100, 25), (200, 5), (300, 4)):
        rows = model(right)
        if step == 300:
            rows[4]["completion"] = "    total = a + b\n    return List(total)\n"
        run(f"ckpt-{step}", rows, series="training", labels={"step": step, "size": "7b"})
    doubling = samples("print(2 * int(input()))", task_id=DOUBLE["task_id"])
    run("other-tasks", doubling, [DOUBLE], series="training", labels={"step": 200, "size": "1b"})
    run("many-right", samples(WRONG, *distinct(RIGHT, 11)), [ADD])
    run("many-wrong", samples(RIGHT, CHAT_REPLY, *distinct(WRONG, 10), RIGHT), [ADD])

    marked_up = ADD | {"task_id": HTML, "prompt": f"# {HTML}\n{ADD['prompt']}"}
    raising = f"    raise ValueError({HTML!r})  # \0 \u202e\n"
    for step, texts in enumerate(([RIGHT] * 2, [raising, f"{HTML}\ud800\n{CHAT_REPLY}"])):
        rows = [row | {HTML: HTML} for row in samples(*texts, task_id=HTML)]
        labels = {"step": f"{HTML}{step}", HTML: HTML}
        run(f"{HTML} {step}", rows, [marked_up], series=HTML, labels=labels)

    endless = client.submit(samples(ENDLESS), problems=[ADD], timeout=300, name="stopped")
    runs["stopped"] = client.cancel(endless.id).id
    return runs


@pytest.fixture(scope="module")
def site(browser, data_folder):
    with Stack(data=data_folder, offline=True) as stack:
        key, stranger = add_team(stack, "ada"), add_team(stack, "bo")
        stack.serve()
        with proctor.Client(stack.url, key) as client:
            runs = make_runs(client)
            yield SimpleNamespace(
                stack=stack, url=stack.url, key=key, stranger=stranger, client=client, runs=runs
            )


def pages_about(base, new, task):
    run, comparison = f"/ui/runs/{new}", f"/ui/compare?base={base}&new={new}"
    return [
        *(run, f"{run}/tasks/0", f"{run}/samples", f"{run}/samples/1", f"{run}/samples/2"),
        *(f"/ui/compare?base={base}", comparison, f"{comparison}&{urlencode({'task': task})}"),
    ]


def pages_of(site, base, new, task, series):
    return [
        *("/", "/ui/series", "/ui/workers", f"/ui/series?{urlencode({'name': series})}"),
        f"/ui/table?{urlencode({'series': series})}",
        *pages_about(site.runs[base], site.runs[new], task),
    ]


def test_a_tasks_page_shows_the_prompt_the_reply_the_graded_code_and_the_failure(page, site):
    page.goto(f"/ui/runs/{site.runs['many-wrong']}")
    page.get_by_title("Own/0: 2 of 13").click()
    expect(page.locator("#prompt pre")).to_have_text(ADD["prompt"])
    chat = page.locator(".sample").nth(1)
    expect(chat.locator(".reply pre")).to_have_text(CHAT_REPLY)
    expect(chat.locator(".graded")).to_contain_text("return a * b")
    expect(chat.locator(".graded")).not_to_contain_text("Good luck")
    expect(chat.locator(".failure dt")).to_have_text(
        ["Cause", "Input", "Expected", "Got", "Detail"]
    )
    expect(chat.locator(".failure dd")).to_have_text(
        ["wrong answer", re.compile("1, 2"), "3", "2", "assert candidate(1, 2) == 3"]
    )
    keyword = chat.locator(".graded .keyword").last
    expect(keyword).to_have_text("return")
    plain = chat.locator(".graded pre").evaluate("pre => getComputedStyle(pre).color")
    expect(keyword).not_to_have_css("color", plain)
    assert "candidate(0, 0)" not in page.content()  # A test that no sample reached.

    follow(page, "Next")
    expect(page.locator(".sample")).to_have_count(2)
    follow(page, "passed · 2")
    expect(page.locator(".sample .tag")).to_have_text(["passed"])


def test_each_sample_has_a_link_of_its_own_even_if_it_repeats_another(page, site):
    run = f"/ui/runs/{site.runs['many-wrong']}"
    page.goto(f"{run}/tasks/0")
    follow(page, "Sample 1")
    follow(page.locator("#twins"), "13")
    expect(page).to_have_url(f"{run}/samples/13")
    expect(page.locator(".reply pre")).to_have_text(RIGHT)
    expect(page.locator(".graded pre")).to_have_text(ADD["prompt"] + RIGHT)
    follow(page, "Previous sample")
    expect(page.locator(".reply pre")).to_have_text(f"{WRONG}# 9")
    assert page.goto(f"{run}/samples/14").status == 404
    expect(page.locator(".warning")).to_contain_text("from 1 to 13")


@pytest.mark.slow
def test_a_runs_failing_samples_can_be_read_to_the_last(page, site):
    page.goto(f"/ui/runs/{site.runs['many-wrong']}")
    follow(page, "All failing samples")
    expect(page.locator(".sample")).to_have_count(10)
    follow(page, "More samples")
    expect(page.locator(".sample .heading")).to_contain_text(["Sample 12"])


def test_a_runs_causes_lead_to_their_samples_and_to_the_line_at_fault(page, site):
    page.goto(f"/ui/runs/{site.runs['ckpt-300']}")
    expect(page.locator("#causes .lead")).to_have_text(["wrong answer", "NameError: List"])
    expect(page.locator("#causes [data-label=Samples]")).to_have_text(["25", "1"])
    follow(page.locator("#causes"), "Own/4")
    expect(page.locator(".chip.chosen")).to_have_text("NameError: List · 1")
    follow(page.locator(".failure"), "NameError: List")
    expect(page.locator(".sample .heading")).to_contain_text(["Own/4"])
    follow(page, "Sample 5")
    expect(page.locator(".failure dd").first).to_have_text("NameError: List at line 4")
    expect(page.locator(".at-fault")).to_have_text("return List(total)")


def test_a_comparison_names_the_cause_that_grew_and_shows_its_code(page, site):
    page.goto(f"/ui/compare?base={site.runs['ckpt-200']}&new={site.runs['ckpt-300']}")
    expect(page.locator("#causes")).to_contain_text("1 more sample fails with NameError: List")
    first = page.locator("#causes tr").nth(1)
    expect(first.locator("td")).to_have_text(
        ["NameError: List", "0.0% (0)", "3.3% (1)", "+3.3", "Own/4"]
    )
    follow(first, "Own/4")
    expect(page.locator(".side.new .at-fault")).to_have_text("return List(total)")


def test_no_page_gives_away_private_tests_or_answers(page, site, tmp_path):
    secret = ADD | {"test": "def check(f):\n    assert f('hush', 'ed') == 'hushed'\n"}
    file = write_rows(tmp_path / "tasks.jsonl", [secret | {"canonical_solution": "    'hush'"}])
    site.stack.proctor("benchmarks", "add", "secret", file, "--private", check=True)
    questions = [{"id": n, "ctx": "c", "endings": ["a", "b"], "label": 1} for n in range(3)]
    site.client.add_benchmark("quiz", questions)
    with ExitStack() as cleanup:

        def run(rows, benchmark):
            run_id = site.client.evaluate(rows, benchmark=benchmark).id
            cleanup.callback(site.client.delete, run_id)
            return run_id

        base = run(samples(RIGHT), "secret")
        new = run(samples("    return b + a\n", "    raise ValueError(a)\n"), "secret")
        for path in pages_about(base, new, "Own/0"):
            reply = page.request.get(path)
            assert reply.ok
            assert "hush" not in reply.text(), path
        page.goto(f"/ui/runs/{new}/samples/2")
        expect(page.locator(".failure")).to_contain_text("tests are private")

        base, new = (run([{"row": n, "choice": c} for n in range(3)], "quiz") for c in (1, 0))
        page.goto(f"/ui/compare?base={base}&new={new}")
        expect(page.locator("#lost")).to_contain_text("private")
        expect(page.locator("#lost td")).to_have_count(0)
        assert page.request.get(f"/ui/runs/{new}/samples/1").status == 404


def test_the_pickers_search_and_offer_only_runs_that_can_be_compared(page, site):
    offered = page.locator("a.run")
    page.goto("/ui/compare")
    expect(offered).to_have_count(len(site.runs) - 1)  # All but the cancelled one.
    search(page, "ckpt 100")
    expect(offered).to_have_text(["ckpt-100"])
    offered.click()
    expect(offered).to_have_text(["many-wrong", "many-right", "ckpt-300", "ckpt-200"])
    search(page, "step=200")
    expect(offered).to_have_text(["ckpt-200"])
    offered.click()
    expect(page.locator(".scores")).to_contain_text("worse")
    follow(page.locator("#base"), "Change")
    follow(page, "ckpt-300")
    expect(page.locator(".slots b a")).to_have_text(["ckpt-300", "ckpt-200"])


def test_a_comparison_leads_to_every_task_that_changed(page, site):
    page.goto(f"/ui/compare?base={site.runs['ckpt-100']}&new={site.runs['ckpt-200']}")
    lost = page.locator("#lost td a")
    expect(lost).to_have_text([f"Own/{n}" for n in range(5, 20)])
    follow(page.locator("#lost"), "Next")
    expect(lost).to_have_text([f"Own/{n}" for n in range(20, 25)])
    follow(page, "Own/24")
    expect(page.locator(".side .tag")).to_have_text(["passed", "wrong_answer"])


def test_two_runs_code_is_side_by_side_to_the_last_sample(page, site):
    page.goto(f"/ui/compare?base={site.runs['many-right']}&new={site.runs['many-wrong']}")
    follow(page.locator("#causes"), "Own/0")
    expect(page.locator(".pair").first.locator(".tag")).to_have_text(["passed", "wrong_answer"])
    page.go_back()
    follow(page.locator("#lost"), "Own/0")
    base, new = (page.locator(".pair").nth(1).locator(f".{side} pre") for side in ("base", "new"))
    expect(base.locator(".changed").first).to_have_text("return a + b")
    expect(new.locator(".changed").first).to_have_text("return a - b")
    left, right = base.bounding_box(), new.bounding_box()
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]
    follow(page, "Last")
    expect(page.locator("#samples .pager")).to_contain_text("11 to 12 of 12")
    expect(page.locator(".pair").last.locator(".tag")).to_have_text(["wrong_answer", "passed"])


def test_a_series_marks_regressions_and_its_baseline_and_keeps_benchmarks_apart(page, site):
    page.goto("/ui/series")
    follow(page, "training")
    first, second = page.locator(".trend").nth(0), page.locator(".trend").nth(1)
    expect(second.locator(".point title")).to_have_text(["200: 100.0%"])
    expect(first.locator(".point title")).to_have_text(
        ["100: 83.3%", "200: 16.7%, regressed, baseline", "300: 13.3%"]
    )
    expect(first.locator(".chart .fell")).to_have_count(1)
    expect(first.locator("tr", has_text="regressed")).to_contain_text("-66.7 from step 100")

    site.client.pin("training", site.runs["ckpt-100"])
    page.reload()
    site.client.pin("training", None)
    expect(first.locator(".point title")).to_have_text(
        ["100: 83.3%, baseline", "200: 16.7%, regressed", "300: 13.3%, regressed"]
    )
    expect(first.locator("tr", has_text="pinned baseline")).to_contain_text("ckpt-100")
    follow(first, "-70.0 from step 100")
    expect(page.locator(".slots b a")).to_have_text(["ckpt-100", "ckpt-300"])


def test_runs_are_searched_and_filtered_by_their_labels(page, site):
    listed = page.locator("a.run")
    page.goto("/")
    follow(page, "step=200")
    expect(listed).to_have_text(["other-tasks", "ckpt-200"])
    follow(page, "size=7b")
    expect(listed).to_have_text(["ckpt-200"])
    page.get_by_title("Remove this filter").first.click()
    expect(listed).to_have_text(["ckpt-300", "ckpt-200", "ckpt-100"])
    search(page, "many")
    follow(page, "Clear the search")
    search(page, "MANY wrong")
    expect(listed).to_have_text(["many-wrong"])
    search(page, site.runs["stopped"][:10])
    expect(listed).to_have_text(["stopped"])


def test_signing_in_leads_to_the_link_that_was_followed(page, site):
    page.goto("/ui/sign-in")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button")).to_have_text(["Sign in"])
    asked = f"/ui/compare?base={site.runs['many-right']}&new={site.runs['many-wrong']}&task=Own%2F0#samples"
    page.goto(asked)
    for key in ("wrong", site.key):
        page.get_by_label("Key").fill(key)
        with page.expect_navigation():
            page.get_by_role("button", name="Sign in").click()
    expect(page).to_have_url(asked)


@pytest.mark.parametrize("asked", ["//a.invalid", "https://a.invalid/ui/", "/\\a.invalid", "/v1/"])
def test_signing_in_leads_nowhere_but_to_the_dashboard(site, asked):
    reply = httpx.post(f"{site.url}/ui/sign-in", params={"next": asked}, data={"key": site.key})
    assert reply.headers["location"] == "/"


def test_a_cancelled_run_says_what_can_be_done_next(page, site):
    run = site.runs["stopped"]
    page.goto(f"/ui/runs/{run}")
    expect(page.locator("#next")).to_contain_text("the remaining 1 sample:")
    expect(page.locator("#next")).to_contain_text(f"PROCTOR_URL={site.url}")
    expect(page.locator("#next pre")).to_have_text(
        [
            f"proctor runs retry {run}",
            f"proctor runs results {run} --out results.jsonl",
            f"proctor runs delete {run}",
        ]
    )
    page.goto(f"/ui/runs/{run}/samples/1")
    expect(page.locator(".failure")).to_contain_text("The run is cancelled.")


@pytest.mark.slow
def test_every_page_fits_a_phone_and_is_legible_in_light_and_dark(page, site):
    for path in pages_of(site, "ckpt-100", "ckpt-300", "Own/4", "training"):
        expect_fit_for_a_phone(page, path)


def test_the_legend_of_tasks_shows_the_colours_that_they_have_in_the_dark(page, site):
    page.emulate_media(color_scheme="dark")
    page.goto(f"/ui/runs/{site.runs['ckpt-200']}")
    colours = "all => all.map(one => getComputedStyle(one).backgroundColor)"
    legend = page.locator("#tasks .legend i").evaluate_all(colours)
    assert len(set(legend)) == 5
    assert page.locator(".grid a").evaluate_all(colours) == [legend[-1]] * 5 + [legend[0]] * 25


def test_users_text_stays_text_on_every_page(page, site):
    complaints = []

    def complain(message):
        complaints.append(message.text)

    page.on("console", complain)
    page.set_viewport_size(PHONE)
    searches = [f"/?{urlencode({'q': HTML})}", f"/?{urlencode({'label': f'a={HTML}'})}"]
    for path in [*pages_of(site, f"{HTML} 0", f"{HTML} 1", HTML, HTML), *searches]:
        reply = page.goto(path)
        assert reply.ok
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert page.locator("#injected, img").count() == 0
        assert page.evaluate(OUT_OF_SIGHT) == [], path
        if path != "/ui/workers":
            expect(page.locator("main")).to_contain_text(HTML)
    page.remove_listener("console", complain)
    assert complaints == []
    page.goto(f"/ui/runs/{site.runs[f'{HTML} 1']}/samples/1")
    expect(page.locator(".graded")).to_contain_text(r"# \x00 \u202e")


def test_a_team_with_no_runs_is_told_how_to_start_and_sees_no_others(page, site):
    use_key(page, site, site.stranger)
    for path, words in (
        ("/", "no runs yet"),
        ("/ui/series", "no series yet"),
        ("/ui/compare", "needs two"),
    ):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(words)
    others = pages_of(site, "ckpt-100", "ckpt-200", "Own/5", "training")[3:]
    assert {page.request.get(path).status for path in others} == {404}
    use_key(page, site, site.key)
    assert page.request.get(f"/v1/runs/{site.runs['ckpt-100']}").status == 401


@pytest.mark.slow
def test_a_bad_link_gets_a_page_that_says_what_is_wrong(page, site):
    run = f"/ui/runs/{site.runs['ckpt-100']}"
    for path, words in (
        ("/ui/runs/absent", "proctor runs list"),
        ("/ui/absent", "no such page"),
        (f"{run}/tasks/x", "valid integer"),
        (f"{run}/tasks?name=Own/99", "no samples of a task 'Own/99'"),
        (f"/ui/compare?base={site.runs['stopped']}&new=ckpt-100&task=Own/0", "is cancelled"),
        ("/?label=size", "KEY=VALUE"),
    ):
        assert not page.goto(path).ok
        expect(page.locator(".warning")).to_contain_text(words)
    page.goto(run)
    page.get_by_label("A task's id").fill("own/7")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/tasks/7$"))
