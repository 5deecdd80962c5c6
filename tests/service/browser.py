"""Chromium, and checks that any page must pass. A module that uses `page` has a fixture `site`."""

import shutil

import pytest

HTML = '</pre></title>"><img src=x onerror="document.title=1"><b id=injected>{{7*7}}</b>'
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1200, "height": 800}


@pytest.fixture(scope="module")
def browser():
    # Every test of the service loads this file, and `make test-lowest` has no Playwright.
    from playwright.sync_api import expect, sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def tab(browser, site):
    tab = browser.new_page(base_url=site.url)
    tab.clock.pause_at("2100-01-01")  # So a live page updates only when a test lets time pass.
    return tab


def use_key(page, site, key):
    page.context.add_cookies([{"name": "proctor_key", "value": key, "url": site.url}])


@pytest.fixture
def page(tab, site):
    use_key(tab, site, site.key)
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(color_scheme="light")
    return tab


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).first.click()


def search(page, words):
    page.get_by_label("Search runs").fill(words)
    with page.expect_navigation():
        page.keyboard.press("Enter")


# The texts whose contrast with what is behind them is below WCAG's 4.5 to 1.
HARD_TO_READ = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const luminance = colours => {
        for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => v / 255)
            .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = one => one ? [...behind(one.parentElement), getComputedStyle(one).backgroundColor] : [];
    const hasText = one => [...one.childNodes].some(node => node.nodeType == 3 && node.data.trim());
    return [...document.querySelectorAll("body :not(title)")].filter(hasText).filter(one => {
        const ink = getComputedStyle(one)[one instanceof SVGElement ? "fill" : "color"];
        const ratio = luminance([ink]) / luminance(behind(one));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map(one => one.outerHTML);
}"""
# The cells that are hidden, or that a phone would have to scroll sideways to reach. Only tables of
# scores may scroll, since they have any number of columns.
OUT_OF_SIGHT = """() => [...document.querySelectorAll("html, td:not(:empty, .score)")].filter(one =>
    !one.checkVisibility() || one.getBoundingClientRect().left + one.scrollWidth > innerWidth
).map(one => one.outerHTML.slice(0, 200))"""
# The links and controls that are too small for a finger.
HARD_TO_TAP = """() => [...document.querySelectorAll("a[href], button, summary, select, label, input:not(label *)")].filter(one => {
    const box = one.getBoundingClientRect();
    return one.checkVisibility() && Math.min(box.width, box.height) < 24;
}).map(one => one.outerHTML.slice(0, 200))"""
# The labels of charts that are cut, shrunk, or on top of another.
SPOILT_LABELS = """() => [...document.querySelectorAll(".chart")].flatMap(chart => {
    const card = chart.closest(".card").getBoundingClientRect(), labels = [...chart.querySelectorAll("text")];
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    return labels.filter(one => {
        const box = one.getBoundingClientRect();
        const frame = getComputedStyle(one.ownerSVGElement).overflow == "visible" ? card : one.ownerSVGElement.getBoundingClientRect();
        return box.left < frame.left || box.right > frame.right || box.height < 12
            || labels.some(other => other != one && overlap(box, other.getBoundingClientRect()));
    }).map(one => one.textContent);
})"""


def expect_fit_for_a_phone(page, path):
    page.set_viewport_size(PHONE)
    assert page.goto(path).ok, path
    for check in (OUT_OF_SIGHT, HARD_TO_TAP, SPOILT_LABELS):
        assert page.evaluate(check) == [], path
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(HARD_TO_READ) == [], (path, scheme)
