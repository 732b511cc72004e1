"""The whole job, by clicks alone, on a server that starts empty."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.workspace import datasets, models


@pytest.fixture(scope="module")
def historian(tmp_path_factory):
    return tmp_path_factory.mktemp("historian")


@pytest.fixture(scope="module")
def server(start_server, historian):
    return start_server("--watch-folder", historian)


def test_one_click_leads_from_the_first_start_to_a_diagnosed_alarm(page):
    page.goto("/")
    page.get_by_role("button", name="Load the demo plant").click()
    expect(page.locator(".event-alarm").first).to_contain_text("Jacket temperature")
    expect(page.locator(".finding")).to_contain_text(re.compile("Jacket temperature.* °C above normal since"))
    page.get_by_title("Light or dark").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-bs-theme", "dark")


def test_upload_fit_replay_and_find_the_cause(page, tmp_path):
    good, bad = kneader.simulate(10).frame, kneader.simulate(1, first_batch=11).frame
    bad.loc[200:, kneader.SHAFTS[2]] -= 6
    pd.concat([good, bad]).to_csv(tmp_path / "March.csv", index=False)

    page.goto("/data")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files(tmp_path / "March.csv")
    page.locator("#import-start").click()
    page.locator(".page-header").get_by_text("Fit a model").click()

    expect(page.locator("#fit-batch-count")).to_contain_text("11 chosen")
    page.locator('.ag-row[row-id="K-0011"] input').click()
    expect(page.locator("#fit-batch-count")).to_contain_text("10 chosen")
    page.get_by_role("button", name="Fit the model").click()
    expect(page.locator(".figure-tile").first).to_contain_text(re.compile(r"False alarms to expect.*\d%"))

    page.locator("#monitor-with-model").click()
    expect(page.locator(".monitor-notice")).to_contain_text("training data")
    page.locator("#monitor-run").click()
    page.get_by_role("option", name="K-0011").click()
    expect(page.locator(".verdict")).to_have_text("Abnormal batch")
    page.locator(".event-alarm", has_text="Shaft temperature 3 low").first.click()
    expect(page.locator(".finding")).to_contain_text(re.compile(r"Shaft temperature 3 is [56]\S* below normal since"))
    page.locator("button.bar", has_text="Motor current").click()
    expect(page.locator(".tag-trace .gtitle")).to_contain_text("Motor current")


def test_a_growing_csv_is_followed_and_keeps_its_zoom(page, server, historian):
    good, running = kneader.simulate(10), kneader.simulate(1, first_batch=11).frame
    running.loc[200:, kneader.JACKET] += 8
    model = fdd_core.fit(good, "pca", alignment="clock")
    model_id = models.add(server.workspace, model, "Live", datasets.add(server.workspace, good, "Good"))
    file = historian / "now.csv"
    running[:150].to_csv(file, index=False)

    page.goto(f"/monitor?model={model_id}")
    page.get_by_text("Follow a live CSV").click()
    page.locator("input[list=offered-path]").fill(str(file))
    page.get_by_role("button", name="Start monitoring").click()
    expect(page.locator(".clock")).to_have_text(str(running["time"][149]))

    page.wait_for_selector(".control-charts .heatmaplayer image")
    box = page.locator(".chart-overlay").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 400, box["y"] + 40, steps=4)
    page.mouse.up()
    expect(page.get_by_role("button", name="Show all")).to_be_visible()
    shown = "document.querySelector('.control-charts').layout.xaxis.range.map(end => end.slice(11, 19))"
    zoomed = page.evaluate(shown)

    running[150:230].to_csv(file, mode="a", header=False, index=False)
    expect(page.locator(".clock")).to_have_text(str(running["time"][229]))
    expect(page.locator(".now")).to_have_text("In alarm")
    expect(page.locator(".finding")).to_contain_text("Jacket temperature")
    assert page.evaluate(shown) == zoomed
    page.get_by_role("button", name="Show all").click()
    page.locator(".event-alarm", has_text="Jacket temperature high").click()
    expect(page.locator(".diagnosis h2")).to_have_text(f"Diagnosis at {running['time'][202]:%H:%M:%S}")
