"""Comparing models in the browser."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.workbench.store import notes
from fdd_core.workspace import datasets, models

MARKUP = "<b>NMI</b>"


@pytest.fixture(scope="module")
def plant(server):
    """Twelve good batches, of which ten train two models, and a thirteenth whose jacket warms from 30 minutes on."""
    good, faulty = kneader.simulate(12), kneader.simulate(1, fault="F3", first_batch=13)
    data = good.with_frame(pd.concat([good.frame, faulty.frame], ignore_index=True))
    data_id = datasets.add(server.workspace, data, "Kneader")
    for name, method in (("Classic", "pca"), (MARKUP, "nmi-wmpca")):
        model = fdd_core.fit(data, method, batches=list(data.batch_rows())[:10])
        models.add(server.workspace, model, name, data_id)


def cell(page, batch, name):
    return page.locator(f'[row-id$="/{batch}"] [col-id="{name}"]')


def set_start(page, text):
    cell(page, "K-0013", "start").click()
    cell(page, "K-0013", "start").locator("input").fill(text)
    with page.expect_response(lambda response: text in (response.request.post_data or "")):
        page.keyboard.press("Enter")


def test_without_models_it_says_what_to_do(page):
    page.goto("/compare")
    expect(page.get_by_text("There is no model to compare")).to_be_visible()


def test_marking_comparing_and_exporting(page, server, plant):
    notes.add(server.workspace, "data:1", ["K-0011", "K-0012"], "operator", notes.REJECTED)
    page.goto("/compare")
    expect(cell(page, "K-0001", "state")).to_have_text("Training, not tested")
    expect(cell(page, "K-0011", "state")).to_have_text("Faulty")
    page.locator('[row-id$="/K-0011"] input').check()
    page.get_by_role("button", name="Normal").click()
    expect(cell(page, "K-0011", "state")).to_have_text("Normal")
    set_start(page, "soon")
    expect(cell(page, "K-0013", "state")).to_have_text("Faulty")
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.locator(".job-ended")).to_contain_text("The fault in K-0013 cannot start at 'soon'")

    set_start(page, "30 min")
    cell(page, "K-0013", "cause").click()
    page.locator(".ag-picker-field-wrapper:visible").click()
    with page.expect_response(lambda response: "cellValueChanged" in (response.request.post_data or "")):
        page.get_by_role("option", name="Jacket temperature").click()
    for kind in ("Ramp", "Noise", "Stuck sensor"):
        page.get_by_label(kind).uncheck()
    page.get_by_role("button", name="Compare", exact=True).click()

    expect(page.locator("#compare-summary tbody tr")).to_have_count(2)
    expect(page.get_by_text("Tests: 1 normal, 2 with a recorded fault")).to_contain_text("left out: K-0001")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#compare-outcome-table tr", has_text=MARKUP)).to_contain_text("Jacket temperature (right)")
    expect(page.locator("#compare-chart .legendtext")).to_have_text([MARKUP, "Classic"])
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#compare-test")).to_contain_text("Solvent charge steps by")

    page.get_by_role("tab", name="Smallest bias caught").click()
    expect(page.locator("#compare-biases .ag-row", has_text="Agitator speed")).to_contain_text("rpm")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").first.click()
    assert list(pd.read_csv(download.value.path())["model"]) == [MARKUP, "Classic"]

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(cell(page, "K-0013", "start")).to_have_text("30 min")
    expect(page.get_by_text("Earlier comparisons")).to_have_count(0)


def test_a_model_of_all_the_data_is_led_to_a_fair_test(page, server):
    data = kneader.simulate(10, first_batch=31)
    data = data.with_frame(data.frame[["batch", "time", kneader.JACKET, kneader.SPEED]][::5].reset_index(drop=True))
    for old in datasets.records(server.workspace):
        datasets.delete(server.workspace, old.id)
    models.add(server.workspace, fdd_core.fit(data, "pca"), "Whole", datasets.add(server.workspace, data, "All"))
    page.goto("/compare")
    page.get_by_role("link", name="refit Whole with some batches held back").click()
    expect(page.locator("#fit-batch-count")).to_contain_text("8 chosen")
    page.get_by_role("button", name="Fit the model").click()
    expect(page.get_by_role("heading", name="Whole v2")).to_be_visible()
    page.get_by_role("link", name="Compare").click()
    expect(cell(page, "K-0033", "state")).to_have_text("Normal")
    expect(page.locator("#compare-notice")).to_be_empty()
