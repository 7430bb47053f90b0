import shutil

import pytest
from playwright.sync_api import sync_playwright

import kgdrive
from kgdrive._common.errors import KgdriveError
from kgdrive.report.figures.style import new_figure, styled
from kgdrive.report.page import Chart, Heading, Page
from kgdrive.report.text import TextTable

AWKWARD = '"><img src=x> $\\frac$ {{ 1 }} &amp;'


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_page_stands_alone_keeps_text_as_text_and_follows_dark_mode():
    with styled():
        figure = new_figure()
        figure.add_subplot(title=AWKWARD).plot([1, 2])
    blocks = [AWKWARD, Heading(AWKWARD), TextTable([AWKWARD], [[AWKWARD]]), Chart("line", figure, AWKWARD)]
    path, picture = kgdrive.save_report(Page(AWKWARD, blocks), "page.html", figures="png")
    assert picture.read_bytes().startswith(b"\x89PNG")
    with sync_playwright() as playwright:
        tab, asked = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(path.resolve().as_uri())
        assert asked == [path.resolve().as_uri()]
        assert tab.locator("h1, p, h2, th, td, figcaption").all_text_contents() == [AWKWARD] * 6
        title = tab.locator("svg text", has_text=AWKWARD)
        for scheme, ink in (("light", "rgb(31, 35, 40)"), ("dark", "rgb(230, 233, 237)")):
            tab.emulate_media(color_scheme=scheme)
            assert title.evaluate("text => getComputedStyle(text).fill") == ink


def test_a_result_without_a_report_is_named():
    with pytest.raises(KgdriveError, match="A list has no report"):
        kgdrive.save_report([], "page.html")
