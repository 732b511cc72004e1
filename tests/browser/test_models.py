import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import fdd_core
from fdd_core.evaluation import kneader
from fdd_core.workspace import datasets, jobs, models


@pytest.fixture(scope="module")
def good(server):
    return datasets.add(server.workspace, kneader.simulate(7), "Good")


def open_form(page, address):
    page.goto(address)
    expect(page.locator("#fit-tag-count")).to_have_text(re.compile(r"[1-9]\d* chosen"))


def untick(page, name):
    page.locator(f'.ag-row[row-id="{name}"] input').click()


def test_a_refused_fit_comes_back_filled_in_and_can_be_mended(page, server, good):
    open_form(page, f"/models/new?data={good}")
    page.get_by_label("Name").fill("Mended")
    page.get_by_label("Method").select_option("pca")
    page.get_by_text("Advanced options").click()
    page.get_by_label("Components").fill("many")
    page.get_by_role("button", name="Fit the model").click()
    expect(page.locator("#message")).to_contain_text("cannot be 'many'")

    page.get_by_label("Components").fill("2")
    for name in (kneader.CLOCK, "K-0001", "K-0002", "K-0003"):
        untick(page, name)
    expect(page.locator("#fit-batch-count")).to_contain_text("4 chosen")
    page.get_by_role("button", name="Fit the model").click()
    expect(page.locator(".job-ended")).to_contain_text("at least 5 good batches")
    expect(page.locator("#fit-batch-count")).to_contain_text("4 chosen")

    untick(page, "K-0003")
    expect(page.locator("#fit-batch-count")).to_contain_text("5 chosen")
    page.get_by_role("button", name="Fit the model").click()
    expect(page.locator("h1")).to_have_text("Mended")
    summary = models.summary(server.workspace, models.records(server.workspace)[0].id)
    assert summary["batches"] == [f"K-000{number}" for number in range(3, 8)]
    assert kneader.CLOCK not in summary["tags"] and summary["settings"]["components"] == 2
    expect(page.locator(".figure-tile .value").first).to_have_text(f"{summary['false_alarm_rate']:.1%}")


def test_progress_survives_a_reload_and_can_be_cancelled(page, server, good):
    arguments = f'{{"name": "Slow", "dataset_id": {good}, "settings": {{}}, "parent_id": null}}'
    ((job_id,),) = server.workspace.query(
        "INSERT INTO jobs (kind, title, task, arguments, started) VALUES ('fit', 'Slow', '', ?, 0) RETURNING id",
        (arguments,),
    )
    page.goto(f"/models/new?job={job_id}")
    jobs.RunningJob(server.workspace, job_id).progress(0.5, "Setting the limits")
    expect(page.locator(".job-progress")).to_contain_text("Setting the limits")
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".job-ended")).to_contain_text("Cancelled")
    expect(page.get_by_label("Name")).to_have_value("Slow")


def test_an_odd_batch_is_pointed_out_and_a_refit_leaves_it_out(page, server):
    good, odd = kneader.simulate(9), kneader.simulate(1, fault="F4", first_batch=10)
    data = good.with_frame(pd.concat([good.frame, odd.frame], ignore_index=True))
    model_id = models.add(
        server.workspace, fdd_core.fit(data, "pca"), "Odd", datasets.add(server.workspace, data, "Odd")
    )
    page.goto(f"/models/summary?model={model_id}")
    expect(page.locator(".odd-batches")).to_contain_text("K-0010 differs most in Solvent charge")
    page.get_by_text("Refit without them").click()
    expect(page.locator("#fit-batch-count")).to_contain_text("9 chosen")


def test_a_model_goes_out_and_comes_in_and_a_damaged_one_does_not(page, server, tmp_path):
    model = fdd_core.fit(kneader.simulate(5), "pca")
    page.goto(f"/models/summary?model={models.add(server.workspace, model, 'Kneader 2')}")
    with page.expect_download() as download:
        page.get_by_text("Download").click()
    file = tmp_path / download.value.suggested_filename
    download.value.save_as(file)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#message")).to_contain_text("Kneader 2 was deleted")

    def upload(path):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Upload").click()
        chooser.value.set_files(path)

    (tmp_path / "half.fdd").write_bytes(file.read_bytes()[:2000])
    upload(tmp_path / "half.fdd")
    expect(page.locator("#message")).to_contain_text("damaged")
    upload(file)
    expect(page.locator("h1")).to_have_text("Kneader 2")
    assert models.load(server.workspace, models.records(server.workspace)[0].id).id == model.id
