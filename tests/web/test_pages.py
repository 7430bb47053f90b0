"""What the fleet, drive, plan, model and report pages show in Chromium. All tests share one server."""

import re
from dataclasses import replace
from datetime import date
from functools import partial
from importlib.resources import files

import numpy as np
import pytest
from helpers import write_csv
from playwright.sync_api import expect
from smartctl_outputs import DAY, add, attribute, disk, nvme, sas

import kgdrive
from kgdrive.evaluation.metrics import Quality
from kgdrive.fleet.scored import ScoredFleet
from kgdrive.report.explanation_page import page as report
from kgdrive.report.text import TextTable
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.models import PeriodScores, read_model, save_model

PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 720}
LAST_DAYS = {"FAILED-1": 33, "RETIRED-1": 35, "GONE-1": 30}  # The others are read from 2025-01-01 to 2025-02-09.


def outputs(n):
    """Yields the n-th day's outputs of the host nas, and of the host flash with its NVMe and SAS drives."""
    errors = {"DYING": 500 * n, "FAILED-1": 600 * n, "OLD-ERRORS": 40, "CABLE": 0, "GOOD": 0, "RETIRED-1": 0}
    for path, (serial, bad) in enumerate((errors | {"GONE-1" if n <= 30 else "NEW": 0}).items()):
        table = [attribute(number, bad if bad > 40 else 0) for number in (187, 188, 197, 198)]
        table.append(attribute(199, n * (serial == "CABLE")))
        if n <= LAST_DAYS.get(serial, n):
            yield disk(serial, f"/dev/sd{'abcdefg'[path]}", n * DAY, bad=bad, table=table, host="nas")
    log = {"media_errors": 0, "available_spare": 100 - n, "available_spare_threshold": 10, "percentage_used": 7}
    yield nvme("NVME", n * DAY, **log) | {"host": "flash"}
    yield sas("SAS", n * DAY, defects=n // 10) | {"host": "flash"}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = (folder := tmp_path_factory.mktemp("site")) / "workspace"
    add(root, *(output for n in range(40) for output in outputs(n)))
    kgdrive.record_failure("FAILED-1", date="2025-02-04", workspace=root)
    kgdrive.retire("RETIRED-1", date="2025-02-06", workspace=root)
    rows = ["DYING,front-1,tank,2", "CABLE,front-2,tank,2", "GOOD,front-3,tank,2", "OLD-ERRORS,rear-1,scratch,0"]
    write_csv(folder / "groups.csv", *rows, header="serial_number,bay,group,redundancy")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        kgdrive.build_kg(context="groups", index=False, workspace=root)
    # The starter model's weights, with the card of a training that went badly.
    card, content = read_model(files("kgdrive.forecast") / "starter")
    quality, days = Quality(9000, 12, 0.05, 0.1, 0.3, 0.004, 0.004), (date(2025, 1, 1), date(2025, 1, 9))
    scores = {"model": quality, "counters": replace(quality, average_precision=0.08), "model_interval": (0.02, 0.11)}
    changes = {"held_out": PeriodScores(first_day=days[0], last_day=days[1], **scores), "observed_failure_rate": 3.6}
    changes |= {"name": "rgcn", "no_backtest": "there are too few healthy drives"}
    save_model(Workspace(root), card.model_copy(update=changes), content)
    return root


@pytest.fixture(scope="module")
def server(workspace, start_once):
    return start_once(workspace)


@pytest.fixture
def show(visit, server):
    return partial(visit, server)


def hides_something(scrollers):
    return scrollers.evaluate_all("all => all.map(each => each.scrollWidth > each.clientWidth)")


def test_every_alarm_is_listed_above_every_ok_drive(show, workspace):
    risks = kgdrive.predict(workspace=workspace).set_index("serial_number")["risk"]
    assert risks["CABLE"] < risks["OLD-ERRORS"]
    expect(show().locator(".drives .badge")).to_have_text(["replace", "watch", "watch", *["ok"] * 4])


def test_after_back_the_menus_show_the_filters_that_apply(show):
    page = show()
    page.get_by_label("Verdict").select_option("replace")
    expect(page.locator(".serial a")).to_have_text(["DYING"])
    page.go_back()
    expect(page.locator(".serial a")).to_have_count(7)
    expect(page.get_by_label("Verdict")).to_have_value("")
    # A browser that keeps the page in memory shows it again as it was left.
    page.get_by_label("Verdict").evaluate("menu => { menu.value = 'ok'; dispatchEvent(new Event('pageshow')) }")
    expect(page.get_by_label("Verdict")).to_have_value("")


def test_a_tile_counts_within_the_other_filters_and_keeps_them(show):
    page = show("/?location=host+flash")
    page.get_by_role("link", name="1 to watch").click()
    expect(page.locator(".serial a")).to_have_text(["SAS"])


def test_drives_that_have_left_are_listed_and_found_by_part_of_a_serial(show):
    page = show()
    for state in ("failed", "retired", "gone"):
        page.get_by_label("State").select_option(state)
        expect(page.locator(".drives tbody tr")).to_have_text(
            [re.compile(f"{state.upper()}-1.*{state}.*host nas", re.S)]
        )
    page = show("/?q=ED-")
    expect(page.locator(".drives .reason").filter(has_text="2025")).to_have_text(
        ["retired on 2025-02-06", "failed on 2025-02-04"]
    )


def test_a_phone_shows_where_a_drive_is(show):
    row = show("/", PHONE).locator(".drives tbody tr").first
    for text in ("host nas", "/dev/sda", "front-1", "tank"):
        expect(row.get_by_text(text)).to_be_visible()


def test_the_longest_verdict_fits_on_a_phone(show):
    page = show("/", PHONE)
    page.locator(".drives .badge").first.evaluate("badge => badge.textContent = 'acknowledged'")
    assert hides_something(page.locator(".scroll:has(.drives)")) == [False]


def test_context_is_searched_and_groups_show_what_is_at_stake(show):
    page = show("/?q=rear")
    expect(page.locator(".serial a")).to_have_text(["OLD-ERRORS"])
    expect(page.get_by_label("Groups")).to_contain_text("fail independently")
    page.get_by_label("Groups").get_by_role("link", name="tank").click()
    expect(page.locator(".serial a")).to_have_text(["DYING", "CABLE", "GOOD"])
    page.locator(".serial a").last.click()
    expect(page.locator("aside")).to_contain_text("front-3")
    expect(page.get_by_label("Groups")).to_contain_text("survives 2 lost drives")


def test_every_failure_rate_has_its_interval(show, visit, client):
    expect(visit(client, "/rates?by=model").locator(".rates tbody tr").first).to_contain_text("50.0%1.3% to 278.6%")
    expect(show("/model").locator("dl").first).to_contain_text("3.6% a year (95% interval 3.4% to 3.8%)")


def test_an_earlier_day_is_chosen_and_marked(show):
    page = show("/drive?serial=DYING")
    expect(page.locator(".past")).to_have_count(0)
    page.get_by_label("Day", exact=True).fill("2025-01-03")
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".past")).to_contain_text("as it stood on 2025-01-03")
    expect(page.locator(".heading")).to_contain_text("1,000 pending sectors")
    expect(page.get_by_label("The day before")).to_have_attribute("href", re.compile("date=2025-01-02"))
    expect(page.get_by_role("link", name="Show its present state")).to_have_attribute("href", "/drive?serial=DYING")


def test_a_tap_on_a_plot_gives_that_days_value(show):
    plot = show("/drive?serial=DYING", PHONE).locator(".plot", has_text="Pending sectors")
    plot.get_by_role("img").tap(position={"x": 1, "y": 5})
    expect(plot.locator("b")).to_have_text("2025-01-01: 0")
    plot.get_by_role("img").press("ArrowRight")
    expect(plot.locator("b")).to_have_text("2025-01-02: 500")


def test_a_failed_drive_has_no_forecast(show):
    main = show("/drive?serial=FAILED-1").locator("main")
    expect(main.locator(".headline")).to_contain_text("nothing to forecast")
    expect(main).not_to_contain_text(re.compile("risk of failure|Similar drives|What moves"))


def test_a_drive_to_replace_is_not_called_good_and_its_similar_drives_fit(show):
    page = show("/drive?serial=DYING")
    expect(page.locator(".graph svg")).to_contain_text("smart197")
    expect(page.locator("main").get_by_text("Good", exact=True)).to_have_count(0)
    expect(page.locator(".similar")).to_contain_text("uncorrected reads")
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        assert hides_something(page.locator(".scroll:has(.similar)")) == [False]


def test_a_risk_with_no_sign_of_the_drives_own_is_said_to_be_that(show, monkeypatch):
    monkeypatch.setattr(ScoredFleet, "risk", lambda self, rows: np.full(len(rows), 0.03, np.float32))
    heading = show("/drive?serial=GOOD&date=2025-01-02").locator(".heading")
    expect(heading).to_contain_text("watch")
    expect(heading).to_contain_text("No errors of its own, but drives like it fail often.")


def test_nvme_and_sas_drives_show_their_own_counters_and_no_risk_is_not_safety(show):
    for serial, rows in (
        ("NVME", ["media errors 0", "percentage used 7%", "available spare 61% -39", "spare threshold 10%"]),
        ("SAS", ["grown defects 3 +3", "uncorrected errors 0", "SMART status passed", "power-on hours 1,936"]),
    ):
        page = show(f"/drive?serial={serial}")
        shown = [" ".join(text.split()) for text in page.locator(".values tr").all_inner_texts()]
        assert set(rows) <= set(shown)
        expect(page.locator(".headline b")).to_have_text("Risk not known")
        expect(page.locator("main")).not_to_contain_text(re.compile("no risk", re.IGNORECASE))


@pytest.mark.parametrize("query", ["serial=DYING&date=2020-01-01", "serial=DYING&date=soon", "serial=DYI"])
def test_a_message_names_no_option_of_the_command_line(tab, server, query):
    assert tab.goto(f"{server.base_url}/drive?{query}").status in (400, 404)  # `show` would take that for a fault.
    expect(tab.locator(".welcome")).not_to_contain_text(re.compile("--|workspace"))
    expect(tab.get_by_role("link", name="Search for DYI")).to_be_visible()


def test_the_model_page_explains_average_precision_and_keeps_the_warnings(show):
    page = show("/model")
    expect(page.locator("main")).to_contain_text("A perfect ranking gets 1.")
    expect(page.get_by_role("row", name="rgcn")).to_contain_text("0.050 (0.020 to 0.110)")
    expect(page.get_by_role("row", name="chance")).to_contain_text("0.004")
    for warning in ("No backtest: there are too few healthy drives.", "only 12 failing drives", "worse than"):
        expect(page.get_by_role("note")).to_contain_text(warning)


def test_the_plan_takes_days_and_a_budget(show):
    page = show("/plan")
    expect(page.get_by_label("Replacements").locator(".serial a")).to_have_text(["DYING"])
    page.get_by_label("Days ahead").fill("365")
    page.get_by_role("button", name="Plan").click()
    expect(page.locator(".heading")).to_contain_text("in the 365 days after 2025-02-09")
    page.get_by_label("Drives to replace").fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Replacements")).to_contain_text("Replacing 2 drives should prevent")
    expect(page.get_by_label("Survival").get_by_role("img")).to_be_visible()


def test_a_report_can_be_read_on_a_phone(browser, workspace):
    whole = report(kgdrive.explain("DYING", workspace=workspace))
    narrow = TextTable(["day"], [["2025-01-01 to 2025-01-31"]])
    with browser.new_page(viewport=PHONE) as page:
        page.set_content(replace(whole, blocks=[*whole.blocks, narrow]).html())
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        size = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
        assert min(page.locator("svg text").evaluate_all(f"all => all.map({size})")) >= 11
        hidden, hint = hides_something(page.locator(".scroll")), "each => getComputedStyle(each, '::before').content"
        assert set(hidden) == {True, False}
        page.wait_for_function(f"[...document.querySelectorAll('.scroll')].map({hint}).join().includes('Scroll')")
        assert ["Scroll" in text for text in page.locator(".scroll").evaluate_all(f"all => all.map({hint})")] == hidden
        page.add_style_tag(content="main { width: 1px }")
        assert set(page.locator("time").evaluate_all("all => all.map(each => each.getClientRects().length)")) == {1}
        expect(page.locator("code")).to_contain_text(["kgdrive infer"])
        expect(page.locator("main")).not_to_contain_text("`")
        expect(page.locator("main")).to_contain_text("front-1")
