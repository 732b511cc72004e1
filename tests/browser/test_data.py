"""From a historian's file to batches, in the browser."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from fdd_core import Dataset
from fdd_core.workspace import datasets, imports, preparation


def export(start=0, minutes=400):
    """A mixer that runs for 30 minutes in every 50, logged in a dialect whose dates are ambiguous."""
    lines = ["Trend export", "", "Zeit;Speed [rpm];<b>Temp</b>;Step"]
    for i in range(start, start + minutes):
        temperature = "Bad" if i == 7 else f"{20 + i % 50 * 1.1:.1f}".replace(".", ",")
        lines.append(f"04/03/2024 {i // 60:02}:{i % 60:02};{40 * (10 <= i % 50 < 40)};{temperature};{i % 50 // 25}")
    return "\n".join(lines)


def drop(page, *named_texts):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files([{"name": n, "mimeType": "text/csv", "buffer": text.encode()} for n, text in named_texts])


def choose(page, dropdown, option):
    dropdown.click()
    page.get_by_role("option", name=option, exact=True).click()


def test_an_export_is_imported_cut_and_appended_to(page, server):
    page.goto("/data")
    expect(page.get_by_text("There is no data yet")).to_be_visible()
    drop(page, ("mixer.csv", export()))
    expect(page.locator("#import-verdict")).to_contain_text("the day or the month may come first")
    expect(page.locator("#import-start")).to_be_disabled()
    page.get_by_role("button", name="Day first").click()
    expect(page.locator("#import-table")).to_contain_text("04 Mar 2024 00:01:00")
    expect(page.locator(".raw-lines .names")).to_contain_text("Zeit;Speed")
    page.get_by_label("Role of Step").select_option("tag")
    expect(page.locator("#import-verdict")).to_contain_text("3 tags, 400 rows, one every 1 min")
    page.get_by_label("Save these settings as").fill("Mixer log")
    page.locator("#import-start").click()

    expect(page.locator(".import-report")).to_contain_text("became gaps: 1")
    page.locator('#tag-table [row-index="1"] [col-id="unit"]').click()
    page.locator("#tag-table .ag-cell-inline-editing input").fill("°C")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Trends").click()
    expect(page.locator("#trend-chart")).to_contain_text("<b>Temp</b> [°C]")

    page.get_by_role("link", name="Batches and stretches").click()
    page.locator("#by-conditions").check()
    choose(page, page.locator(".cut-start").first, "Speed")
    page.get_by_placeholder("Value").first.fill("5")
    page.keyboard.press("Enter")
    page.locator("#phases_by-tag").check()
    choose(page, page.locator(".cut-phase_tag"), "Step")
    expect(page.locator("#cut-summary")).to_have_text("8 batches of 30 min, 2 phases.")
    page.locator("#cut-apply").click()
    expect(page.locator(".overlay-charts .js-plotly-plot")).to_have_count(3)

    page.get_by_role("link", name="Files").click()
    with page.expect_download() as original:
        page.get_by_role("link", name="mixer.csv").click()
    assert original.value.path().read_text() == export()
    drop(page, ("later.csv", export(350, 150)))
    expect(page.locator("#import-verdict")).to_contain_text("3 tags, 150 rows")
    page.locator("#import-start").click()
    expect(page.locator(".import-report")).to_contain_text("not repeated: 50")
    expect(page.locator(".page-header")).to_contain_text("10 batches · 3 tags · 500 rows")

    page.goto("/data")
    drop(page, ("next week.csv", export(600, 100)))
    page.locator("#import-profile").select_option("Mixer log")
    expect(page.locator("#import-verdict")).to_contain_text("3 tags, 100 rows")
    page.get_by_role("button", name="Discard").click()
    expect(page.locator("#dataset-list")).to_contain_text("mixer")
    assert imports.waiting(server.workspace) == {}


def test_files_of_one_batch_each_are_overlaid_renamed_and_deleted(page, server):
    page.goto("/data")
    drop(page, *((f"lot {n}.csv", "T,P\n" + f"{n},1\n{n + 1},2\n" * n) for n in (2, 10, 3)))
    expect(page.locator("#import-verdict")).to_contain_text("3 batches")
    page.locator("#import-start").click()
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill("Lots")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Lots")
    stored = datasets.records(server.workspace)[0]
    assert [batch.name for batch in datasets.batches(server.workspace, stored.id)] == ["lot 2", "lot 3", "lot 10"]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page).to_have_url(re.compile("/data$"))
    assert not datasets.folder(server.workspace, stored.id).exists()


def test_stretches_are_marked_by_dragging(page, server):
    frame = pd.DataFrame({"time": pd.date_range("2024-03-04", periods=5000, freq="min"), "T": np.arange(5000) % 700})
    dataset_id = datasets.add(server.workspace, Dataset.from_frame(frame), "Column")
    page.goto(f"/data/set?data={dataset_id}&tab=batches")
    expect(page.locator("#cut-summary")).to_contain_text("learns from all of it")
    expect(page.locator("#cut-timeline .xtick").first).to_contain_text("Mar")
    box = page.locator("#cut-timeline .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 0.25 * box["width"], box["y"] + 80)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 80, steps=4)
    page.mouse.up()
    expect(page.locator("#stretch-start")).to_have_value(re.compile("2024-03-04"))
    page.get_by_role("button", name="Excluded").click()
    expect(page.locator("#marked")).to_contain_text("Excluded: 2024-03-04")
    assert len(preparation.training_data(server.workspace, dataset_id).frame) == pytest.approx(3750, abs=100)

    page.get_by_role("button", name="Batch", exact=True).click()
    expect(page.locator("#cut-summary")).to_contain_text("1 batch of")
    table = b"Batch,Start,End\nA,04/03/2024 01:00,04/03/2024 02:59\nB,04/03/2024 05:00,04/03/2024 06:59\n"
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Load a table").first.click()
    chooser.value.set_files({"name": "t.csv", "mimeType": "text/csv", "buffer": table})
    expect(page.locator("#cut-summary")).to_contain_text("2 batches of 2 h")
    page.locator(".for-table .ag-row .ag-checkbox-input").first.check()
    page.get_by_role("button", name="Remove ticked").first.click()
    expect(page.locator("#cut-summary")).to_contain_text("1 batch of")


def test_a_trend_is_drawn_by_a_slow_server_and_gets_finer_on_zooming(page, server):
    times = pd.date_range("2024-03-04", periods=50_000, freq="s")
    frame = pd.DataFrame({"time": times, "T": np.random.default_rng(0).normal(size=len(times))})
    address = f"/data/set?data={datasets.add(server.workspace, Dataset(frame), 'Long')}"
    page.goto(f"{address}&tab=batches")
    page.wait_for_selector("#cut-timeline .js-line")
    page.evaluate("""() => {
        const ask = fetch;
        window.fetch = (...what) => ask(...what).then((answer) => new Promise((done) => setTimeout(done, 500, answer)));
    }""")
    page.get_by_role("link", name="Trends").click()
    page.wait_for_selector("#trend-chart .js-line")
    points = "document.querySelector('#trend-chart .js-plotly-plot').data[0].y.length"
    whole, box = page.evaluate(points), page.locator("#trend-chart .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 40, steps=4)
    page.mouse.up()
    page.wait_for_function(f"() => {points} > {1.5 * whole}")


def test_a_file_that_is_no_table_is_explained(page):
    page.goto("/data")
    drop(page, ("picture.csv", "\0\1\2\3" * 99))
    expect(page.locator("#import-verdict")).to_contain_text("picture.csv is not a table of text")
    expect(page.locator("#import-start")).to_be_disabled()
