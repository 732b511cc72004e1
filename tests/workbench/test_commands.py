import base64
import csv
import io
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import plants
import pytest
from fdd_app.cli import main

import fdd_core
from fdd_web.reports.drawing import drawing

TAG = '=<script>alert("x")</script> & °C'
BATCH = "@<img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data

    def cells(self):
        files = [
            base64.b64decode(it.partition(",")[2]).decode("utf-8-sig") for it in self.addresses if "csv" in it[:20]
        ]
        return [cell for file in files for row in csv.reader(io.StringIO(file)) for cell in row]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    good, renamed = plants.batches(15), {"flow": TAG}
    fdd_core.fit(good.rename(columns=renamed), "pca").save(folder / "old.fdd")
    fdd_core.fit(good.drop(columns="flow"), "pca").save(folder / "blind.fdd")
    faulty = plants.with_step(plants.batches(1, seed=2), "flow", 2.0, 30).assign(batch=BATCH)
    pd.concat([plants.batches(2, seed=1), faulty]).rename(columns=renamed).to_parquet(folder / "new.parquet")
    return folder


def report(folder, *arguments):
    assert main(["report", *map(str, arguments), "--out", str(folder / "report.html")]) == 0
    page = Page(folder / "report.html")
    assert "svg" in page.tags and not page.tags & {"script", "img", "iframe"}
    assert all(address.startswith("data:") for address in page.addresses)
    return page


def test_the_report_of_a_batch_gives_verdict_and_cause_and_keeps_text_as_text(folder):
    page = report(folder, folder / "old.fdd", folder / "new.parquet", "--batch", BATCH)
    assert BATCH in page.text and "Abnormal." in page.text and f"{TAG} differs most" in page.text
    assert fdd_core.load(folder / "old.fdd").id in page.text
    assert any(cell.startswith(f"'{TAG} is ") and "above normal" in cell for cell in page.cells())


def test_the_report_of_many_batches_lists_all_and_details_the_bad(folder):
    page = report(folder, folder / "old.fdd", folder / "new.parquet")
    assert "1 of 3 abnormal" in page.text and f"{TAG} differs most" in page.text
    assert {"1-0", "1-1", f"'{BATCH}", f"'{TAG}"} <= set(page.cells())


def test_the_report_of_a_model(folder):
    page = report(folder, folder / "old.fdd")
    assert "each of 15 had been scored by a fit that had not seen it" in page.text and TAG in page.text


def test_continuous_data_with_times_gaps_and_a_silent_stretch(folder):
    def timed(frame):
        return frame.assign(time=pd.date_range("2025-01-01", periods=len(frame), freq="min"))

    fdd_core.fit(timed(plants.continuous())).save(folder / "line.fdd")
    new = plants.with_step(plants.continuous(200, seed=1), "level", -12, 100)
    new.loc[20:40, "heat"] = np.nan
    timed(new).to_csv(folder / "line.csv", index=False)
    text = report(folder, folder / "line.fdd", folder / "line.csv").text
    assert re.search(r"level is [\d.]+ below normal since 01:\d\d", text) and "heat has no reading" in text
    assert "Normal bands" in report(folder, folder / "line.fdd").text


def test_refusals(folder, capsys):
    model, data, out = (str(folder / name) for name in ("old.fdd", "new.parquet", "out.html"))
    assert main(["report", model, data, "--batch", "9", "--out", out]) == 2
    assert "no batch '9'" in capsys.readouterr().err
    assert main(["report", model, data, "--out", data]) == 2
    assert len(pd.read_parquet(data)) > 100


def test_a_line_is_drawn_to_scale_and_breaks_at_a_gap():
    trace = {"x": [0, 1, 2, 3, 4], "y": [0, 10, np.nan, 5, 5], "mode": "lines"}
    drawn = drawing({"data": [trace], "layout": {"xaxis": {"range": [0, 4]}, "yaxis": {"range": [0, 10]}}}, 486, 144)
    assert drawn["elements"][0][1]["d"] == "M66 110L166 10M366 60L466 60"


def backtest(folder, *more):
    files = [str(folder / name) for name in ("blind.fdd", "old.fdd", "blind.fdd")]
    out = folder / "alarms.csv"
    assert main(["backtest", *files, "--data", str(folder / "new.parquet"), "--out", str(out), *more]) == 0
    return pd.read_csv(out)


def test_a_back_test_finds_the_alarm_that_the_blind_model_misses(folder, capsys):
    gained = backtest(folder).query("change == 'gained'")
    assert set(gained["run"]) == {f"'{BATCH}"} and gained["row"].min() == 33
    assert gained["model"].str.endswith("old.fdd").all() and "gained" in capsys.readouterr().out


def test_a_cluster_gives_the_same_back_test(folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("fdd_core.workbench.backtest.CELLS_A_TASK", 1)
    here = backtest(folder)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        pd.testing.assert_frame_equal(backtest(folder, "--scheduler", cluster.scheduler_address), here)
        assert cluster.scheduler.n_tasks > 0
