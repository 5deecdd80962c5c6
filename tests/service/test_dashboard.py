import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import proctor
from tests.service.conftest import add_team
from tests.support import ENDLESS, samples
from tests.test_comparing import TASKS, model

HTML = '</pre></title>"><img src=x onerror="document.title=1"><b id=injected>x</b>'
PAGES = ("/", "/ui/series", "/ui/compare", "/ui/workers")


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 390, "height": 800})
        browser.close()


def test_a_team_finds_its_way_from_signing_in_to_a_failing_check(stack, page):
    key, stranger = add_team(stack, "ada"), add_team(stack, "bo")
    stack.serve()
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))

    def check_page():
        assert page.locator("#injected, img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.goto(stack.url)
    page.get_by_label("Key").fill(key)
    page.get_by_role("button", name="Sign in").click()
    for path, words in zip(
        PAGES, ("no runs yet", "no series yet", "needs two", "Slots at work"), strict=True
    ):
        assert (
            "default-src 'none'" in page.goto(stack.url + path).headers["content-security-policy"]
        )
        expect(page.locator("main")).to_contain_text(words)

    with proctor.Client(stack.url, key) as client:
        for step, right in enumerate((25, 5)):
            rows = [*model(right), *model(right)]
            rows[29]["completion"] += f"# {HTML}"
            run = client.evaluate(
                rows, problems=TASKS, name=f"{HTML} {step}", series=HTML, labels={"step": step}
            )
        endless = client.submit(samples(ENDLESS), problems=TASKS, timeout=300)
        page.goto(stack.url)
        expect(page.locator("progress")).to_have_count(1)
        client.cancel(endless.id)
    expect(page.locator("progress")).to_have_count(0, timeout=60_000)
    check_page()
    page.get_by_role("link", name=f"{HTML} 1").click()
    expect(page.locator("h1")).to_have_text(f"{HTML} 1")
    expect(page.locator("svg circle")).to_have_count(2)
    page.get_by_title("Own/29: 0 of 2").click()
    expect(page.locator(".sample").first).to_contain_text(f"# {HTML}")
    expect(page.locator(".sample").first).to_contain_text("assert candidate(1, 2) == 3")
    check_page()
    page.get_by_role("link", name=HTML, exact=True).click()
    check_page()
    page.locator("main").get_by_role("link", name="Compare").click()
    expect(page.locator(".scores")).to_contain_text("worse")
    page.get_by_role("link", name="Own/5", exact=True).click()
    expect(page.locator(".sample")).to_have_count(2)
    check_page()
    assert complaints == []
    page.goto(f"{stack.url}/ui/runs/absent")
    expect(page.locator(".warning code")).to_have_text("proctor runs list")
    page.get_by_role("link", name="Key").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button")).to_have_text(["Sign in"])

    def status(path, key):
        return httpx.get(stack.url + path, cookies={"proctor_key": key}).status_code

    assert [status(f"/ui/runs/{run.id}", one) for one in (key, stranger, "wrong")] == [
        200,
        404,
        303,
    ]
    assert status(f"/v1/runs/{run.id}", key) == 401
