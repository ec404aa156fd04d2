"""The three kinds of page, in a real browser, with a name that is markup, mathematics and too long all at once."""

import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

from switchnet.reports.run.page import write_comparison, write_report
from switchnet.reports.tearsheet import write_tearsheet

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

NAME = "<img src=x id=planted> $\\frac$ {{v}} \"&amp;' #? 株" + "W" * 40
SMALLEST_CHART_TEXT = """Math.min(...[...document.querySelectorAll('svg text')].map(
    text => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""


@pytest.fixture(scope="module")
def folder(make, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    nets = {NAME: make.noise(2, 300), "momentum": make.noise(0, 300, 1)}
    words = {"name": NAME, "benchmark": NAME, "sector": NAME, "warnings": (f"{NAME} has a bad tick.",)}
    runs = [
        make.run(
            nets,
            full=True,
            simulated=True,
            folder=folder,
            settings={"cost_bps": 5, "capital": 1e6, NAME: NAME * n},
            **words,
        )
        for n in (1, 2)
    ]
    write_report(runs[0], folder / "report.html")
    write_comparison(runs, folder / "comparison.html")
    write_tearsheet(folder / NAME / "tearsheet.html", NAME, nets[NAME], runs[0].market["benchmark"], NAME, True)
    return folder


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.mark.parametrize(
    ("file", "width"), [("report.html", 1280), ("report.html", 375), ("comparison.html", 375), ("tearsheet.html", 375)]
)
def test_a_page_is_offline_fits_the_screen_and_keeps_names_as_text(browser, folder, file, width):
    sheet = folder / NAME / "tearsheet.html"
    address = (sheet if file == sheet.name else folder / file).as_uri()
    requests, complaints = [], []
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
        page = context.new_page()
        page.on("request", lambda request: requests.append(request.url))
        # A request that the page's own policy blocks shows only here.
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert requests == [address] and not complaints
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("#planted, script").count() == 0
        assert NAME in page.inner_text("body") and "Simulated data" in page.inner_text("header")
        if file != sheet.name:
            assert page.evaluate(SMALLEST_CHART_TEXT) >= 10
            assert Path(url2pathname(urlparse(page.evaluate("document.links[0].href")).path)) == sheet
