"""Every page and command gives the account of a night that its summary gave."""

import json
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import proctor
from devtools.reference import write_rows
from devtools.stack import Stack
from tests.service.browser import expect_fit_for_a_phone, follow
from tests.service.conftest import add_team
from tests.test_comparing import TASKS, model

pytestmark = pytest.mark.thorough

BASELINES = ["previous", "best", "pinned"]
# By step, the tasks that one of two samples passes. So pass@2 is twice pass@1.
SOLVED = {500: 26, 1000: 30, 2000: 2, 3000: 3, 4000: 17, 8000: 11}
ENTRY = """
[[entry]]
series = "{0}"
baseline = "{0}"
problems = "tasks.jsonl"
files = "step-*.jsonl"
metric = "pass@2"
min_drop = 0.48
options = {{k = [1, 2]}}
"""


def two_nights(stack, client):
    """By series, the summaries' lines in the order of their steps."""
    folder = stack.folder
    write_rows(folder / "tasks.jsonl", TASKS)
    (folder / "n.toml").write_text("settle_seconds = 0" + "".join(map(ENTRY.format, BASELINES)))
    told = {name: [] for name in BASELINES}
    first, *later = SOLVED
    for steps in ([first], later):
        for step in steps:
            write_rows(folder / f"step-{step}.jsonl", model(SOLVED[step]) + model(0))
        stack.proctor("nightly", folder / "n.toml")
        lines = json.loads((folder / "nightly" / "summary.json").read_text())
        for line in sorted(lines, key=lambda line: line["file"]):
            told[line["series"]].append(line)
        client.pin("pinned", told["pinned"][0]["run"])
    return told


@pytest.fixture(scope="module")
def site(browser):
    with Stack(offline=True) as stack:
        key = stack.settings["api_key"] = add_team(stack, "ada")
        stack.serve()
        with proctor.Client(stack.url, key) as client:
            told = two_nights(stack, client)
            yield SimpleNamespace(stack=stack, url=stack.url, key=key, told=told)


def figures_of(line):
    return f"{100 * line['change']['difference']:+.1f}", f"{line['adjusted_p']:.2g}"


@pytest.mark.parametrize("series", BASELINES)
def test_the_series_page_tells_what_the_summary_does(page, site, series):
    told = site.told[series]
    step_of = {line["run"]: step for line, step in zip(told, SOLVED, strict=True)}
    assert {line["outcome"] for line in told} == {"no baseline", "steady", "regressed"}
    page.goto("/ui/series")
    expect(page.locator("tr", has_text=series)).to_contain_text(
        f"step 8000 {told[-1]['outcome']} {figures_of(told[-1])[0]}"
    )
    follow(page, series)
    expect(page.locator(".trend h2")).to_contain_text("pass@2 on 30 tasks")
    for line, row in zip(told[::-1], page.locator("tr:has(td)").all(), strict=True):
        expect(row).to_contain_text(f"{line['score']:.1%} pass@2")
        expect(row.locator(".gate")).to_have_text(line["outcome"])
        if line["baseline"]:
            change, p = figures_of(line)
            expect(row).to_contain_text(
                f"{change} from step {step_of[line['baseline']]} adjusted p = {p}"
            )
        let_through = [note for note in line["notes"] if "min_drop" in note]
        expect(row.locator("div.quiet")).to_have_text(let_through)
    assert ("min_drop" in str(told)) == (series != "previous")

    def title(line):
        marks = ["regressed"] * (line["outcome"] == "regressed")
        marks += ["baseline"] * (line["run"] == told[-1]["baseline"])
        return ", ".join([f"{step_of[line['run']]}: {line['score']:.1%}", *marks])

    expect(page.locator(".point title")).to_have_text(list(map(title, told)))


@pytest.mark.parametrize("series", BASELINES)
def test_the_list_the_run_and_its_comparison_tell_the_same(page, site, series):
    for line in site.told[series][4:]:
        (change, p), outcome = figures_of(line), line["outcome"]
        page.goto("/")
        row = page.locator(f"#run-{line['run']}")
        expect(row).to_contain_text(f"{line['score']:.1%} pass@2 {outcome} {change}")
        assert ("min_drop" in row.inner_text()) == ("min_drop" in str(line))
        row.locator("a.run").click()
        expect(page.locator("#gate")).to_contain_text(f"{outcome} pass@2 {change} from step")
        expect(page.locator("#gate")).to_contain_text(f"adjusted p = {p}")
        page.locator("#gate a").click()
        expect(page).to_have_url(f"/ui/compare?base={line['baseline']}&new={line['run']}")
        first = page.locator(".scores .card").first
        expect(first).to_contain_text("pass@2")
        expect(first.locator("strong")).to_have_text(f"{change} {outcome}")
        expect(first).to_contain_text(f"adjusted p = {p}")
        assert ("min_drop" in page.locator("#gate").inner_text()) == ("min_drop" in str(line))


def test_a_comparison_explains_a_p_value_that_the_gate_corrected(page, site):
    *_, other, _, line = site.told["previous"]
    assert line["change"]["p_value"] < 0.05 < line["adjusted_p"]
    page.goto(f"/ui/compare?base={line['baseline']}&new={line['run']}")
    expect(page.locator("#gate")).to_contain_text("Taken alone, the change has p = 0.031.")
    expect(page.locator(".slots .step")).to_have_text(["previous step 4000", "previous step 8000"])

    page.goto(f"/ui/compare?base={other['run']}&new={line['run']}")
    expect(page.locator(".scores .tag")).to_have_text(["better"] * 2)
    follow(page.locator("#gate"), "pass@2 -20.0 from step 4000")
    expect(page.locator(".scores .gate")).to_have_text("steady")


def test_the_commands_tell_the_same(site):
    def printed(*words):
        return " ".join(site.stack.proctor(*words, check=True).stdout.split())

    series, listed = printed("series", "show", "best"), printed("runs", "list", "--series", "best")
    for line in site.told["best"][1:]:
        change, p = figures_of(line)
        assert f"{line['outcome']} pass@2 {change} {line['baseline']} {p}" in series
        name = line["file"].rpartition("/")[2]
        assert f"pass@2 {line['score']:.2%} {name} {line['outcome']}" in listed
    assert f"{site.told['best'][4]['run']}: The drop is beyond noise, but less" in series

    sentence = (
        f"regressed, with pass@2 {change} points from run {line['baseline']} (adjusted p = {p})"
    )
    compared = printed("compare", line["baseline"], line["run"])
    assert "(step 1000) to step-8000.jsonl (step 8000)" in compared
    assert sentence in compared
    assert sentence in printed("runs", "show", line["run"])


def test_a_chart_spaces_steps_by_value_and_can_be_read_and_tapped_on_a_phone(page, site):
    line = site.told["best"][4]
    comparison = f"/ui/compare?base={line['baseline']}&new={line['run']}"
    for path in ("/", comparison, f"/ui/runs/{line['run']}", "/ui/series?name=best"):
        expect_fit_for_a_phone(page, path)
    expect(page.locator(".chart text", has_text="100%")).to_be_visible()
    dots = [one.bounding_box() for one in page.locator(".point :is(.dot, .fell)").all()]
    xs = [dot["x"] + dot["width"] / 2 for dot in dots]
    shares = [(x - xs[0]) / (xs[-1] - xs[0]) for x in xs]
    assert shares == pytest.approx([(step - 500) / 7500 for step in SOLVED], abs=0.005)
    page.mouse.click(xs[4] + 12, dots[4]["y"] + 25)
    expect(page).to_have_url(f"/ui/runs/{line['run']}")
