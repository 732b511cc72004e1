import re
from pathlib import Path

import pandas as pd
import pytest
from live_plant import append, batches, model
from playwright.sync_api import expect

from fdd_core.evaluation.kneader import CURRENT, SHAFTS, SPEED
from fdd_core.live import alarms, journal, units
from fdd_core.workspace import models

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    return tmp_path_factory.mktemp("logs")


@pytest.fixture(scope="module")
def server(start_server, logs):
    return start_server("--watch-folder", logs)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_one_click_starts_a_live_plant_and_one_more_a_fault(page):
    page.goto("/")
    button(page, "Start a live demo").click()
    button(page, "Start a fault").click()
    page.get_by_text("Agitator speed steps up").click()
    expect(page.locator(".unit-alarms")).to_contain_text(f"{SPEED}: unacknowledged")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator(".tile").first).to_contain_text(SPEED)
    page.locator(".tile").first.click()
    button(page, "More").click()
    page.get_by_text("Pause monitoring").click()
    expect(page.locator(".unit-state")).to_contain_text("Paused")
    assert page.request.get("/health").json()["units"] == {"paused": 1}


def test_from_the_monitor_to_a_live_file_and_its_alarm(page, server, logs):
    model_id = models.add(server.workspace, model(), "Line 2")
    data, log = batches("F1", None, rows=70).rename(columns={CURRENT: "M1 motor current"}), logs / "line2.csv"
    append(log, data[:20])
    page.goto(f"/monitor?model={model_id}")
    page.get_by_text("Follow a live CSV").click()
    path = page.locator("input[list=offered-path]")
    path.fill(str(logs.parent / "elsewhere.csv"))
    button(page, "Start monitoring").click()
    expect(page.locator("#message")).to_contain_text("--watch-folder")
    path.fill(str(log))
    button(page, "Test connection").click()
    expect(page.locator("#unit-tested")).to_contain_text("Is it M1 motor current?")
    page.get_by_label(f"In the source: {CURRENT}").fill("M1 motor current")
    button(page, "Test connection").click()
    expect(page.locator("#unit-tested")).to_contain_text("10 of the unit's 10 tags were found")
    button(page, "Start monitoring").click()
    expect(page.locator(".unit-state")).to_contain_text("Normal")

    append(log, data[20:70])
    expect(page.locator("#monitor .diagnosis")).to_contain_text("above normal")
    button(page, "Sensors").click()
    page.get_by_label(SHAFTS[3]).check()
    button(page, "Apply").click()
    expect(page.locator("#monitor .heading")).to_contain_text(f"Out of service, and scored as a gap: {SHAFTS[3]}")
    page.locator(".unit-alarms .btn").click()
    button(page, "Acknowledge").click()
    expect(page.locator("#alarm-summary .status")).to_have_text("Acknowledged")
    page.locator("#alarm-text").fill("Drive is being checked")
    button(page, "Shelve").click()
    button(page, "Unshelve").click()
    append(log, data[70:])
    expect(page.locator("#alarm-summary .status")).to_have_text("Closed")
    page.get_by_text("Show on the charts").click()
    expect(page.locator("#monitor .heading")).to_contain_text("K-0050")
    expect(page.locator("#monitor .diagnosis")).to_contain_text(SPEED)
    button(page, "More").click()
    page.get_by_text("Train on the finished batches").click()
    expect(page.locator("#fit-batches")).to_contain_text("K-0050")


def test_set_up_keeps_what_was_entered_and_can_delete(page, server):
    model_id = models.add(server.workspace, model(), "Line 3")
    unit = units.add(server.workspace, MARKUP, "file", {"path": "absent.csv"}, model_id)
    page.goto("/")
    expect(page.locator(".tile", has_text=MARKUP)).to_contain_text("There is no file")
    page.goto(f"/unit/setup?id={unit}")
    page.get_by_text("Alarms: delays and priority").click()
    page.get_by_label("On-delay").fill("6")
    expect(page.locator("#unit-delays")).to_contain_text("raised after 60 s")
    page.get_by_text("Idling, cleaning and recipes").click()
    page.get_by_label("Tag with the recipe").fill("Product")
    page.get_by_placeholder("Recipe").first.fill("A")
    page.locator(".pair:has([placeholder=Recipe]) select").first.select_option(str(model_id))
    page.get_by_text("Cutting the stream").click()
    page.locator("label[for=by-gaps]").click()
    page.get_by_label("A new batch after a gap").fill("5")
    page.keyboard.press("Tab")
    button(page, "Save").click()
    expect(page).to_have_url(re.compile(rf"/unit\?id={unit}"))
    saved = units.get(server.workspace, unit)
    assert (saved.settings.policy.on_delay, saved.settings.cutting.gap) == (6, 300)
    assert saved.models == {"": model_id, "A": model_id}
    page.goto(f"/unit/setup?id={unit}")
    page.on("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page).to_have_url(f"{server.url}/")
    assert unit not in units.names(server.workspace)


def test_the_journal_searches_acknowledges_and_exports(page, server):
    found = alarms.Occurrence(99, "Dryer", "process", "low", f"{MARKUP} is high", 1.7e9, "=1+1")
    alarm = alarms.raise_alarm(server.workspace, found)
    alarms.raise_alarm(server.workspace, alarms.Occurrence(98, "Mill", "silent", "low", "No data", 1.7e9))
    alarms.comment(server.workspace, alarm, "operator", "Steam trap blocked")
    page.goto("/journal")
    expect(page.locator("#journal-offenders")).to_contain_text("Mill: silent source")
    expect(page.locator(".rate-bars div").first).to_have_attribute("title", re.compile("^2 in the week from 2023-11"))
    page.get_by_placeholder("Search alarms").fill("steam trap")
    expect(page.locator("#journal-count")).to_have_text("1 alarm")
    page.locator(".ag-row", has_text=MARKUP).get_by_role("checkbox").check()
    button(page, "Acknowledge ticked").click()
    expect(page.locator(".alarm-acknowledged").first).to_be_attached()
    assert journal.get_alarm(server.workspace, alarm)["state"] == "acknowledged"
    with page.expect_download() as download:
        button(page, "Export CSV").click()
    exported = pd.read_csv(Path(download.value.path()))
    assert exported[["tag", "comments"]].to_numpy().tolist() == [["'=1+1", "operator: Steam trap blocked"]]
