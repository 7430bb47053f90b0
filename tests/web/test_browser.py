"""Ways through the pages in Chromium, and the SPARQL editor."""

from pathlib import Path

import pytest
from helpers import build_from
from playwright.sync_api import expect

import kgdrive


def test_from_the_fleet_to_a_drive_to_a_query(visit, client):
    page = visit(client)
    page.locator(".serial a").first.click()
    expect(page.locator("h1")).to_have_text("D00")
    expect(page.locator(".graph svg")).to_contain_text("3800")
    page.get_by_role("link", name="Query its history").click()
    expect(page.locator(".result tbody tr")).to_have_count(20)
    page.get_by_label("Query").fill("SELECT ?serial { ?r kg:status kg:Failed ; kg:drive/kg:serialNumber ?serial }")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".result td")).to_have_text(["D01"])
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert Path(download.value.path()).read_text() == "serial\nD01\n"
    page.get_by_label("Query").fill("SELECT {")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_contain_text("line 1")
    page.get_by_role("link", name="failure-rate").click()
    page.get_by_role("button", name="Run").click()
    expect(page.locator(".result")).to_contain_text("ST4000DM000")


def test_a_term_is_found_by_its_meaning_and_put_in_the_query(visit, client):
    page = visit(client, "/query")
    page.get_by_label("Query").fill("SELECT (MAX(?n) AS ?most) { ?r")
    page.get_by_label("Find a term").fill("pending sect")
    term = page.locator(".terms button:visible")
    expect(term).to_have_count(1)
    expect(term).to_contain_text("790")
    term.click()
    page.keyboard.type("?n }")
    expect(page.get_by_label("Query")).to_have_value("SELECT (MAX(?n) AS ?most) { ?r kg:smart197 ?n }")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".result td")).to_have_text(["3800"])


def test_a_mistakes_line_is_selected_and_an_empty_result_has_its_cause(visit, client):
    page = visit(client, "/query")
    box = page.get_by_label("Query")
    box.fill("SELECT * {\n  ?r kg:smart_5 ?n\n  ?r kg:date ?d # <b>\n}")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("line 2. Put . after ?n.")
    expect(page.locator(".notice pre")).to_have_text("?r kg:smart_5 ?n")
    expect(box).to_be_focused()
    assert box.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)") == "  ?r kg:smart_5 ?n"
    page.keyboard.type("?r kg:smart_5 ?n .")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".cause")).to_contain_text("Did you mean kg:smart5?")


def test_a_status_is_found_and_put_among_the_patterns_and_a_warning_is_shown(visit, client):
    page = visit(client, "/query?query=SELECT (1/3*1.5 AS ?x) { ?r kg:status ?s }")
    expect(page.get_by_role("alert")).to_contain_text("Write 1/3*1.5e0.")
    page.get_by_label("Find a term").fill("failed")
    page.locator(".terms button[value='kg:Failed']").click()
    expect(page.get_by_label("Query")).to_have_value("SELECT (1/3*1.5 AS ?x) { ?r kg:status ?s kg:Failed }")


def test_a_download_runs_the_edited_text_and_its_failure_keeps_the_editor(visit, client):
    page = visit(client, "/query?name=drive-history&set.serial=D01")
    expect(page.locator("main")).not_to_contain_text("--set")
    box = page.get_by_label("Query")
    box.fill("# Needs: serial\nSELECT (COUNT(*) AS ?days) { ?r kg:drive/kg:serialNumber ?serial }")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert Path(download.value.path()).read_text() == "days\n10\n"
    expect(page.locator("#run")).to_have_text("Run")
    box.fill("ASK { ?r kg:drive+ ?d }")
    page.get_by_label("Engine").select_option("columns")
    page.get_by_role("button", name="CSV").click()
    expect(page.get_by_role("alert")).to_contain_text("The column engine cannot run this query")
    expect(box).to_have_value("ASK { ?r kg:drive+ ?d }")


@pytest.mark.parametrize(("name", "text"), [("failures-graph", "2 triples"), ("ontology", "Pending sectors")])
def test_the_pages_own_examples_run(visit, client, name, text):
    page = visit(client, f"/query?name={name}")
    page.get_by_role("button", name="Run").click()
    expect(page.locator(".result")).to_contain_text(text)


def test_search_filter_sort_and_paging(visit, client, odd):
    page = visit(client)
    rows = page.locator(".serial a")
    page.get_by_role("link", name="Drive", exact=True).click()
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(14)
    page.get_by_label("Model").select_option(odd[1])
    expect(rows).to_have_text(sorted(odd[0]))
    page.get_by_label("Search").fill("D01")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Clear the filters").click()
    page.get_by_role("link", name="1 failed").click()
    rows.click()
    expect(page.locator(".heading .badge")).to_contain_text("failed on")


@pytest.mark.parametrize("number", [0, 1])
def test_an_odd_serial_stays_text(visit, client, odd, number):
    def check(selector):
        expect(page.locator(selector).first).to_contain_text(serial)
        assert page.locator("main script, main img").count() == 0

    page, serial = visit(client), odd[0][number]
    page.get_by_label("Search").fill(serial)
    page.keyboard.press("Enter")
    expect(page.locator(".drives tbody tr")).to_have_count(1)
    expect(page.get_by_label("Search")).to_have_value(serial)
    check(".drives td")
    page.locator(".serial a").click()
    check("h1")
    assert page.title() == f"{serial} · kgdrive"
    page.get_by_role("link", name="Query its history").click()
    check(".result td")


def test_no_page_is_wider_than_a_phone(visit, client):
    page = visit(client)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("", "drive?serial=D00", "query?name=drive-history&set.serial=D00", "model", "rates?by=pod", "plan"):
        page.goto(f"{client.base_url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_the_model_page_shows_the_card_and_the_newest_backtest(visit, start, fleet, tmp_path):
    page = visit(start(root := build_from(fleet, tmp_path / "w")), "/model")
    expect(page.locator("main")).to_contain_text("No backtest has been run")
    total = kgdrive.backtest(model="counters", workspace=root).total
    page.reload()
    for text in ("starter", "simulated", f"Alarms caught {total.caught} of {total.failures}"):
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("figure svg")).to_be_visible()
