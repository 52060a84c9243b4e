import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from swarmfit.report.table import shown

WIDTHS = {"desktop": 1280, "phone": 360}
IMAGES = """[...document.images].map(image => {
    const box = image.getBoundingClientRect();
    return {drawn: image.naturalWidth > 0, left: box.left, right: box.right, width: box.width};
})"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    @contextmanager
    def open_alone(folder):
        """The page, away from its figures and with every table unfolded. It must be silent."""
        address = shutil.copy(folder / "report.html", tmp_path / "report.html").as_uri()
        events = []
        with browser.new_page() as page:
            for name in ("console", "pageerror", "dialog", "requestfailed"):
                page.on(name, lambda event: events.append(str(event)))
            page.on("request", lambda request: events.append(request.url))
            page.goto(address)
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            yield page
        assert events == [address]

    return open_alone


def test_the_page_fits_a_desktop_and_a_phone(report, opened, kind):
    _, folder = report(kind)
    with opened(folder) as page:
        for device, width in WIDTHS.items():
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            images = page.evaluate(IMAGES)
            assert len(images) == len(list(folder.glob("figures/*.svg")))
            assert all(image["drawn"] and image["width"] > 300 for image in images)
            assert all(image["right"] <= width for image in images)
            assert len({image["left"] for image in images}) == (2 if device == "desktop" else 1)
        page.set_viewport_size({"width": WIDTHS["desktop"], "height": 800})
        for table in (
            page.locator("details[open]", has_text="Test metrics").locator(".scroll").all()
        ):
            assert table.evaluate("each => each.scrollWidth <= each.clientWidth")
        links = page.eval_on_selector_all(".files a", "all => all.map(a => a.getAttribute('href'))")
        assert {folder / link for link in links} == set(folder.glob("figures/*"))


@pytest.mark.parametrize("kind", ["regression", "classes"])
def test_names_stay_text(report, opened, awkward_names, kind):
    with opened(report(kind)[1]) as page:
        assert page.locator("script, b").count() == 0
        assert set(awkward_names) <= set(page.locator("tbody th").all_text_contents())
        assert page.locator("pre").text_content() == "swarmfit fit '<b>'"


def test_the_page_gives_the_reading_the_scores_and_the_verdict(report, opened):
    result, folder = report("regression")
    with opened(folder) as page:
        text = page.locator("main").text_content()
        scores = page.locator("tr.marked").first.locator("td").all_text_contents()
        naive = page.locator("tr", has_text=result.naive_name).first.text_content()
        new_rows = page.locator("section", has_text="New predictions").locator("tbody th")
        assert new_rows.all_text_contents() == [str(row) for row in result.new_rows.index]
    assert scores == [shown(value) for value in result.parts["test"].metrics.values()]
    assert "undefined" in naive
    for line in (result.data.reading, result.data.split, result.comparison.verdict):
        assert line in text
    assert shown(result.model.coefs_[0][0, 0]) in text
