import re
import time

import numpy as np
import pandas as pd
import plants
import pytest
from playwright.sync_api import expect

import fdd_core
from fdd_core.data.dataset import Dataset
from fdd_core.evaluation import kneader
from fdd_core.live import journal, units
from fdd_core.live.sources.simulator import start_fault
from fdd_core.workspace import datasets, models
from fdd_core.workspace.workspace import Workspace
from fdd_web.access import audit

TAG = "=<b>flow</b>"
CAUSE = "=<img src=x onerror=alert(1)> valve stuck"
REACTOR, KNEADER, KNEADER_2 = 1, 2, 3


@pytest.fixture(scope="module")
def server(start_server, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("workbench"))

    def add(name, *frames):
        data = Dataset(pd.concat(frames, ignore_index=True).rename(columns={"flow": TAG}))
        return data, datasets.add(workspace, data, name)

    def faulty(name, tag, size, seed):
        return plants.with_step(plants.batches(1, seed), tag, size, 20).assign(batch=name)

    training, training_id = add("Training", plants.batches(24), faulty("odd", "pressure", 0.3, 9))
    add("Faults", faulty("41", "flow", 2, 1), faulty("42", "flow", 3, 2), faulty("43", "speed", -20, 3))
    add("Drifted", plants.with_step(plants.batches(8, seed=4), "flow", 1.5, 0))
    models.add(workspace, fdd_core.fit(training, "pca"), "Reactor", training_id, {"method": "pca"})
    good = kneader.simulate(10)
    for tags in (None, [kneader.SPEED, kneader.JACKET, kneader.CLOCK]):
        models.add(workspace, fdd_core.fit(good, "pca", tags=tags), "Kneader")
    unit_id = units.add(workspace, "K1", "simulator", {"head_start": 560, "speed": 1}, KNEADER)
    start_fault(workspace, unit_id, "F4")
    return start_server(workspace=workspace.path)


def audited(server, action):
    return [entry["subject"] for entry in audit.entries(server.workspace) if entry["action"] == action]


def report_text(page):
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Report").click()
    expect(opened.value.locator("footer")).to_be_visible()
    return opened.value.locator("body").inner_text()


def test_lasso_an_odd_batch_see_why_and_refit_without_it(page, server):
    page.goto(f"/models/summary?model={REACTOR}")
    page.get_by_role("link", name="Review").click()
    point = page.locator("#review-scores .point").last
    expect(page.locator("#review-scores .textpoint", has_text="odd")).to_be_visible()

    def lasso():
        box = point.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x - 12, y - 12)
        page.mouse.down()
        for across, down in ((12, -12), (12, 12), (-12, 12), (-12, -12)):
            page.mouse.move(x + across, y + down, steps=3)
        page.mouse.up()

    expect(page.locator("#training-listing .ag-row").first).to_be_visible()
    lasso()
    expect(page.locator(".comparison .finding")).to_contain_text(re.compile(r"pressure is [\d.]+ SD high"))
    page.get_by_role("button", name="Exclude and refit").click()
    expect(page.locator("#message")).to_contain_text("Say why")
    page.get_by_placeholder("Reason for excluding").fill("Leaking seal")
    page.get_by_role("button", name="Exclude and refit").click()
    expect(page.get_by_role("heading", name="Reactor v2")).to_be_visible()
    expect(page.locator("#exclusions-listing")).to_contain_text("Leaking seal")
    newest = models.records(server.workspace)[0]
    assert newest.parent_id == REACTOR and len(models.summary(server.workspace, newest.id)["batches"]) == 24
    assert audited(server, "refitted model") == ["Reactor without odd: Leaking seal"]
    assert "Leaking seal" in report_text(page)
    page.get_by_role("button", name="Tags").click()
    expect(page.locator("#review-bands figcaption", has_text=TAG)).to_be_visible()
    expect(page.get_by_role("heading", name="Loadings")).to_be_visible()
    page.get_by_role("button", name="Limits").click()
    expect(page.locator("#limits-listing")).to_contain_text("Hotelling")


def test_a_recorded_cause_comes_back_in_the_monitor_the_table_and_the_report(page, server):
    page.goto(f"/models/batches?model={REACTOR}&source=data:2")
    page.get_by_role("link", name="41", exact=True).click()
    page.get_by_placeholder("Cause:").fill(CAUSE)
    page.get_by_placeholder("Fix:").fill("Freed it")
    page.get_by_role("button", name="Record").click()
    expect(page.locator(".cause-and-fix")).to_contain_text(f"Recorded cause: {CAUSE}")
    page.get_by_placeholder("Add a comment").fill("<i>Scrapped</i>")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#batch-verdict")).to_contain_text("Rejected")
    text = report_text(page)
    assert CAUSE in text and "Rejected: <i>Scrapped</i>" in text

    page.goto(f"/monitor?model={REACTOR}&data=2&batch=42&row=30")
    expect(page.locator(".sentence")).to_contain_text(f"Like batch 41 of Faults: {CAUSE}. Fix: Freed it.")
    page.goto(f"/models/batch?model={REACTOR}&source=data:2&batch=43&against=41")
    expect(page.locator(".cause-and-fix")).to_contain_text("No past fault on record looks like this one.")
    expect(page.locator(".comparison .finding")).to_contain_text(
        re.compile(r"Against Batch 41.*speed is [\d.]+ SD low")
    )
    page.locator(".back-link").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    row = pd.read_csv(download.value.path(), index_col="Batch").loc[41]
    assert list(row[["Verdict", "Differs most", "Cause", "Standing"]]) == [
        "Abnormal",
        f"'{TAG}",
        f"'{CAUSE}",
        "Rejected",
    ]


def test_drift_is_told_and_a_refit_is_offered_not_made(page, server):
    page.goto(f"/models/batches?model={REACTOR}&source=data:3")
    expect(page.locator("#model-health")).to_contain_text("Health unknown")
    before = len(models.records(server.workspace))
    page.locator(".ag-header-select-all input").first.check()
    expect(page.locator(".ag-row-selected[row-index='7']").first).to_be_attached()
    page.get_by_role("button", name="Accept as good").click()
    expect(page.locator("#model-health")).to_contain_text("8 of the last 8 batches accepted as good were over")
    assert len(models.records(server.workspace)) == before
    page.get_by_role("button", name="Refit on the last 8 good batches").click()
    expect(page.get_by_role("button", name="Run the back-test")).to_be_visible()
    assert models.records(server.workspace)[0].dataset_id == 3


def test_lab_results_give_a_prediction_only_where_there_is_skill(page, server, tmp_path):
    means = datasets.load(server.workspace, 1).frame.groupby("batch")["speed"].mean()
    results = pd.DataFrame({"Lot": means.index, "Viscosity": means, "Luck": np.random.default_rng(0).random(25)})
    results.assign(Lot="x" + results["Lot"]).to_csv(tmp_path / "wrong.csv", index=False)
    results.to_csv(tmp_path / "lab.csv", index=False, sep=";", decimal=",")
    page.goto(f"/models/quality?model={REACTOR}&source=data:1")
    page.locator("#quality-upload input").set_input_files(tmp_path / "wrong.csv")
    expect(page.locator("#message")).to_contain_text("None of these batches")
    page.locator("#quality-upload input").set_input_files(tmp_path / "lab.csv")
    viscosity = page.locator(".quality-row", has_text="Viscosity")
    expect(viscosity).to_contain_text("Predicted from")
    expect(page.locator(".quality-row", has_text="Luck")).to_contain_text("No skill")
    viscosity.get_by_placeholder("no limit").first.fill("97")
    viscosity.get_by_role("button", name="Save").click()
    expect(page.locator("#message")).to_contain_text("limits were saved")
    page.goto(f"/monitor?model={REACTOR}&data=2&batch=43&row=50")
    expect(page.locator(".sentence")).to_contain_text(re.compile(r"Viscosity [\d.]+ ± [\d.]+, out of specification"))
    expect(page.locator("#monitor")).not_to_contain_text("Luck")


def wait_for_a_finished_batch(page, server):
    deadline = time.monotonic() + 60
    while not server.workspace.query("SELECT 1 FROM runs WHERE archived"):
        assert time.monotonic() < deadline
        page.wait_for_timeout(50)


def test_closing_a_live_alarm_with_its_cause(page, server):
    wait_for_a_finished_batch(page, server)
    page.goto("/journal?alarm=1")
    page.get_by_placeholder("Cause:").fill("Dosing valve blocked")
    page.get_by_role("button", name="Close with this cause").click()
    expect(page.locator("#alarm-history")).to_contain_text("Cause: Dosing valve blocked")
    assert journal.get_alarm(server.workspace, 1)["state"] == "closed"
    assert "Recorded cause: Dosing valve blocked" in report_text(page)
    page.get_by_role("button", name="Show on the charts").click()
    expect(page.locator(".sentence")).to_contain_text("Recorded cause: Dosing valve blocked")


def test_back_test_deploy_and_roll_back(page, server):
    wait_for_a_finished_batch(page, server)
    page.goto(f"/models/versions?model={KNEADER_2}")
    page.get_by_role("button", name="Run the back-test").click()
    expect(page.locator("#backtest-listing")).to_contain_text("K-1001")
    assert units.get(server.workspace, 1).model_id == KNEADER
    page.get_by_role("button", name="Deploy Kneader v2").click()
    expect(page.locator("#versions-live")).to_contain_text("K1 takes Kneader v2 from its next batch")
    assert units.get(server.workspace, 1).model_id == KNEADER_2
    page.get_by_role("button", name="Roll back to Kneader", exact=True).click()
    expect(page.locator("#deployments-listing")).to_contain_text("Rolled back")
    assert units.get(server.workspace, 1).model_id == KNEADER
    assert audited(server, "deployed model") == ["Kneader v2 on K1"]
