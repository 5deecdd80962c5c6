"""The dashboard, in Chromium, against PostgreSQL, Redis and a worker."""

import csv
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import proctor
from devtools.reference import write_rows
from devtools.stack import Stack
from proctor.generation.provenance import SETTINGS_FIELD
from tests.conftest import need_postgres
from tests.service.browser import HTML, expect_fit_for_a_phone, follow, search, use_key
from tests.service.conftest import add_team
from tests.support import ADD, DOUBLE, RIGHT, WRONG, distinct, samples
from tests.test_choices import LABELS
from tests.test_comparing import TASKS, model
from tests.test_cruxeval import FIRST, rows_of

pytestmark = pytest.mark.thorough

TEMPLATE = "Solve this, with care.\n" * 200 + "{prompt}"


def logged(row, loglikelihoods):
    """As lm-eval does."""
    doc = {"query": f"Question {row} {HTML}", "endings": [f"ending {row}{n}" for n in "abcd"]}
    replies = [[str(one), "False"] for one in loglikelihoods]
    return {"doc_id": row, "doc": doc, "filtered_resps": replies}


def choosing(row, ending):
    return logged(row, [-30 if n == ending else -900 for n in range(4)])


def make_runs(client, folder):
    runs = {}

    def run(name, rows, **options):
        runs[name] = client.evaluate(rows, name=name, **options).id

    twice = model(2) + [row | {"completion": "    pass\n"} for row in model(0)]
    for name, step, rows in (("late", "1,000", twice), ("early", "checkpoint-500", model(25))):
        run(name, rows, problems=TASKS, series="training", labels={"step": step})

    # By acc_norm, row 0 has its right ending, the fourth.
    log = [logged(0, [-900, -30, -29, -36])]
    log += [choosing(row, (LABELS[row] + row % 2) % 4) for row in [*range(1, 50), 9001]]
    run("hellaswag", log)
    client.add_benchmark(
        "quiz",
        [{"endings": list("abcd"), "label": 2, "topic": "hush"}] * 2,
        mapping={"slices": "topic"},
    )
    run("quiz", [choosing(0, 1), choosing(1, 2)], benchmark="quiz")
    for number in range(4):  # The generated run is of a fifth.
        answers = [{"row": 0, "choice": number}]
        run(f"m{number}", answers, benchmark="quiz", labels={"model": f"m{number}"})

    run("too large", samples(*distinct(RIGHT, 12)), problems=[ADD], memory=60_000)
    broken = ADD | {"test": f"import absent_module\n{ADD['test']}", "canonical_solution": RIGHT}
    run("broken", samples(RIGHT, WRONG), problems=[broken])
    programs = [
        "print(1)",
        "print(0)",
        "print(",
        "print(3 * int(input()) // 2 + 0)",
        "print(min(4, 2 * int(input())))",
    ]
    for name, stop_early in (("stops", None), ("goes on", False)):
        rows = samples(*programs, task_id=DOUBLE["task_id"])
        run(name, rows, problems=[DOUBLE], stop_early=stop_early, timeout=7, memory=512)

    inputs, outputs = rows_of("input", "f('a')", "f('b')", "'a'", ""), rows_of("output", "'a'")
    run("predictions", inputs + outputs, problems=[FIRST])

    about = {SETTINGS_FIELD: {"model": "7b", "temperature": 0.2, "template": TEMPLATE}}
    about["usage"] = {"prompt_tokens": 1200, "completion_tokens": 30}
    rows = [row | about for row in samples(RIGHT, WRONG)]
    rows[1]["finish_reason"] = "length"
    (folder / "ckpt-9").mkdir()
    file = write_rows(folder / "ckpt-9" / "puzzling.jsonl", rows)
    runs["nameless"] = client.evaluate(file, problems=[ADD]).id
    return runs


@pytest.fixture(scope="module")
def site(browser, redis_installed):
    need_postgres()
    with Stack(offline=True) as stack:
        stack.postgres()
        stack.redis()
        key, stranger = add_team(stack, "ada"), add_team(stack, "bo")
        stack.serve()
        stack.worker("--workers", 2, memory_mb=8000)
        with proctor.Client(stack.url, key) as client:
            runs = make_runs(client, stack.folder)
            yield SimpleNamespace(
                url=stack.url, key=key, stranger=stranger, client=client, runs=runs
            )


def open_run(page, site, name, rest=""):
    page.goto(f"/ui/runs/{site.runs[name]}{rest}")


def downloaded(page, link):
    reply = page.request.get(link.get_attribute("href"))
    return reply.text().removeprefix("\ufeff")


def test_a_series_leads_to_a_comparison_by_shares_and_on_to_each_lost_task(page, site):
    page.goto("/ui/series")
    follow(page, "training")
    expect(page.locator(".point title")).to_have_text(
        ["500: 83.3%, baseline", "1,000: 3.3%, regressed"]
    )
    follow(page, "-80.0 from step 500")
    expect(page.locator(".slots .step")).to_contain_text(["step 500", "step 1,000"])
    expect(page.locator("#causes td.number")).to_have_text(
        ["0.0% (0)", "50.0% (30)", "+50.0", "16.7% (5)", "46.7% (28)", "+30.0"]
    )
    expect(page.locator("#statuses tr", has_text="passed").locator(".number")).to_have_text(
        ["83.3%", "3.3%"]
    )

    follow(page, "Own/16")
    expect(page.locator(".place").first).to_contain_text("Lost task 15 of 25")
    follow(page, "Next task")
    expect(page.locator("h1")).to_have_text("Own/17 in both runs")
    expect(page.locator("#samples h2")).to_contain_text(["step 500", "step 1,000"])
    follow(page, "Comparison")
    expect(page.locator("tr:target a")).to_have_text("Own/17")
    expect(page.locator("tr:target")).to_be_in_viewport()
    follow(page.locator("#lost"), "Own/1")
    expect(page.locator(".place a")).to_have_text(["Previous task"] * 2)


def test_wrong_answers_are_shown_with_both_endings_by_slice_and_by_metric(page, site):
    open_run(page, site, "hellaswag")
    expect(page.locator("#baselines")).to_have_text("Chance is 25.0%, and people score 95.6%.")
    expect(page.locator("#slices tr", has_text="wikihow")).to_contain_text("1 of 6,799")
    first = page.locator(".question").first
    expect(first.locator(".context")).to_have_text(f"Question 0 {HTML}")
    expect(first.locator("dd")).to_have_text(["Ending 2: ending 0c", "Ending 3: ending 0d"])

    follow(page, "All wrong answers")
    follow(page, "Next")
    expect(page.locator(".pager")).to_contain_text("21 to 27 of 27")
    follow(page, "acc_norm")
    expect(first).to_contain_text("Row 1")
    follow(page, "wikihow · 1")
    expect(page.locator(".question b")).to_have_text(["Row 9001"])
    (row,) = csv.DictReader(downloaded(page, page.get_by_text("as CSV")).splitlines())
    right = LABELS[9001]
    endings = [f"ending 9001{'abcda'[n]}" for n in (right + 1, right)]
    assert [row["chosen_ending"], row["right_ending"]] == endings
    (result,) = site.client.results(site.runs["hellaswag"], task_id="9001")
    assert [result["chosen_ending"], result["right_ending"]] == endings
    assert "wikihow" in result["slices"]


def test_a_registered_sets_labels_stay_hidden(page, site):
    open_run(page, site, "quiz")
    expect(page.locator("#questions")).to_contain_text("private")
    assert "ending 0" not in page.content()
    for query in ("", "?format=csv", "?slice=hush&metric=acc_norm"):
        assert page.request.get(f"/ui/runs/{site.runs['quiz']}/questions{query}").status == 403
    wrong, right = site.client.results(site.runs["quiz"])
    assert (wrong["chosen_ending"], right["chosen_ending"]) == ("ending 0b", "ending 1c")
    telling = ("right_choice", "right_ending", "slices", "acc", "status")
    assert wrong.keys() == right.keys()
    assert wrong.keys().isdisjoint(telling)
    with pytest.raises(proctor.InputError, match="private, so its rows have no status"):
        list(site.client.results(site.runs["quiz"], status="wrong_answer"))
    assert "ending 0c" not in downloaded(page, page.get_by_text("Results as CSV"))


def test_a_failed_run_shows_its_ungraded_samples_and_says_when_a_retry_can_help(page, site):
    open_run(page, site, "too large")
    expect(page.locator(".warning").last).to_contain_text("Once that is mended")
    expect(page.locator("#next")).to_contain_text("fails again until the cause above is mended")
    follow(page, "All ungraded samples")
    expect(page.locator(".sample")).to_have_count(10)
    expect(page.locator(".failure").first).to_contain_text("No worker has the memory")
    follow(page, "More samples")
    expect(page.locator(".sample pre")).to_contain_text(["# 10", "# 11"])
    follow(page, "Own/0")
    expect(page.locator("main")).to_contain_text("and 12 ungraded")

    open_run(page, site, "broken")
    expect(page.locator("#next")).to_contain_text("A retry cannot help")
    assert "runs retry" not in page.content()
    expect(page.locator("#broken")).to_contain_text("absent_module")
    follow(page.locator("#statuses"), "ungraded")
    expect(page.locator(".sample pre")).to_have_text([RIGHT, WRONG])


def test_a_test_that_never_ran_is_not_counted_as_failed(page, site):
    open_run(page, site, "stops", "/tasks/0")
    expect(page.locator(".tests")).to_have_text(
        [
            "3 tests: 0 passed, 1 failed, 2 not run",
            "3 tests: 1 passed, 1 failed, 1 not run",
            "3 tests, not run",
            "3 tests: 1 passed, 1 failed, 1 not run",
            "2 of 3 tests passed",
        ]
    )
    open_run(page, site, "goes on", "/samples/1")
    expect(page.locator(".tests")).to_have_text("0 of 3 tests passed")


def test_a_runs_page_gives_its_time_and_limits(page, site):
    open_run(page, site, "stops")
    expect(page.locator("#facts")).to_contain_text("7 s a case, 512 MiB of memory")
    expect(page.locator("#facts")).to_contain_text(re.compile(r"Took\s*\d"))


def test_a_runs_page_gives_the_official_score_of_the_whole_and_of_each_part(page, site):
    open_run(page, site, "predictions")
    expect(page.locator(".scores strong")).to_have_text(["62.5%", "75.0%"])
    expect(page.locator(".official")).to_contain_text("Official pass@1")
    expect(page.locator("#slices tr", has_text="input").locator("td")).to_have_text(
        ["input", "1", "25.0%", "50.0%"]
    )


def test_a_run_with_no_name_is_found_by_its_file_and_says_how_it_was_generated(page, site):
    page.goto("/")
    search(page, "puzzling.jsonl")
    expect(page.locator("a.run")).to_have_text(["ckpt-9/puzzling.jsonl"])
    page.locator("a.run").click()
    expect(page.locator("h1")).to_have_text("ckpt-9/puzzling.jsonl")
    for words in ("2,400 read and 60 written", "1 sample, 50.0%", "model=7b, temperature=0.2"):
        expect(page.locator("#facts")).to_contain_text(words)
    expect(page.locator(".setting")).to_be_hidden()
    page.get_by_text("template", exact=True).click()
    expect(page.locator(".setting")).to_have_text(TEMPLATE)
    assert site.client.report(site.runs["early"]).files is None


def test_every_page_says_which_team_is_signed_in(page, site):
    for team, key in (("ada", site.key), ("bo", site.stranger)):
        use_key(page, site, key)
        for path in ("/", "/ui/workers", "/ui/runs/absent", "/ui/sign-in"):
            page.goto(path)
            expect(page.locator("nav .last")).to_have_text(f"Team {team}")
    use_key(page, site, "wrong")
    page.goto("/")
    expect(page.locator("nav .last")).to_have_text("Sign in")


def test_the_tables_form_picks_three_models_of_five(page, site):
    def show():
        with page.expect_navigation():
            page.get_by_role("button", name="Show").click()

    page.goto("/table")
    for name in ("m0", "m2", "m3"):
        page.get_by_label(name).check()
    show()
    expect(page.get_by_role("rowheader")).to_have_text(["m0", "m2", "m3"])
    expect(page.get_by_role("checkbox")).to_have_count(5)
    markdown = downloaded(page, page.get_by_role("link", name="Markdown"))
    assert re.findall(r"^\| (m\d)", markdown, re.MULTILINE) == ["m0", "m2", "m3"]
    assert "Scores are percentages" in markdown

    page.get_by_label("Rows by").fill("series")
    show()
    expect(page.get_by_role("rowheader")).to_have_text(["training"])
    page.get_by_label("Benchmarks").fill("mbpp")
    show()
    expect(page.locator(".empty")).to_contain_text("No score matches")


def test_a_live_page_is_updated_in_place(page, site):
    def submit(name):
        """No worker has its environment, so it stays queued."""
        return site.client.submit(samples(RIGHT), problems=[ADD], environment="none", name=name).id

    first, second = submit("live 1"), None
    try:
        page.goto("/?q=live")
        box, link = page.get_by_label("Search runs"), page.locator(f"#run-{first} a.run")
        box.fill("half a wor")
        link.focus()
        second = submit("live 2")
        page.clock.run_for(2000)
        expect(page.locator("a.run")).to_have_text(["live 2", "live 1"])
        expect(link).to_be_focused()

        page.route("**/*", lambda route: route.abort(), times=1)
        page.clock.run_for(2000)
        expect(page.locator("#stale")).to_be_visible()

        box.focus()
        for run in (first, second):
            site.client.cancel(run)
        page.clock.run_for(2000)
        expect(page.locator("#runs .tag")).to_have_text(["cancelled"] * 2)
        expect(page.locator("#stale")).to_be_hidden()
        expect(box).to_have_value("half a wor")
        expect(box).to_be_focused()

        site.client.retry(first)
        page.goto(f"/ui/runs/{first}")
        page.locator("#download").focus()
        site.client.cancel(first)
        page.clock.run_for(2000)
        expect(page.locator("#next")).to_be_visible()
        expect(page.locator("#download")).to_be_focused()
    finally:
        for run in filter(None, (first, second)):
            site.client.delete(run)


def test_the_main_pages_open_and_fit_a_phone(page, site):
    runs = {name: f"/ui/runs/{run}" for name, run in site.runs.items()}
    comparison = f"/ui/compare?base={site.runs['early']}&new={site.runs['late']}"
    for path in [
        *("/", "/ui/series?name=training", "/ui/table", "/ui/compare", "/ui/sign-in"),
        *(
            runs[name]
            for name in ("late", "hellaswag", "too large", "broken", "nameless", "predictions")
        ),
        *(f"{runs['stops']}/{rest}" for rest in ("tasks/0", "samples", "samples/2")),
        *(f"{runs['hellaswag']}/questions", comparison, f"{comparison}&task=Own/5&among=lost"),
        "/ui/workers",
    ]:
        expect_fit_for_a_phone(page, path)
        assert page.locator("#injected").count() == 0
    expect(page.locator("[data-label=Slots]")).to_have_text("2")
