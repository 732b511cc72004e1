"""The public files, against the answers that come with them."""

import numpy as np
import pytest

from fdd_core import read
from fdd_core.data.health import health_of
from fdd_core.data.reading import read_export

PREFIXES = {"aveva_insight_narrow": "R1.", "ignition_wide": "[default]R1/"}
MADE_UP = "aveva_historian_query grafana_epoch_ms grafana_excel_mode grafana_formatted grafana_legacy_long"
MADE_UP += " influxdb_annotated pi_datalink_compressed pi_datalink_sampled wincc_tia_log wincc_tia_log_wrapped"


@pytest.mark.parametrize("name", [*MADE_UP.split(), *PREFIXES, "wincc_trend_export"])
def test_vendors_layouts(shared, name):
    frame = read(shared / "exports" / f"{name}.csv", day_first=False if "trend" in name else None).frame.head(12)
    minutes = (frame["time"].dt.tz_localize(None) - np.datetime64("2024-03-04T11:55")).dt.total_seconds() // 60
    assert len(frame) == (10 if "tia" in name else 12)
    np.testing.assert_allclose(frame[PREFIXES.get(name, "") + "TI101"], 60 + 0.7 * minutes)


def test_real_exports(shared):
    petrobras = read_export(shared / "exports" / "real_petrobras.csv")
    assert (len(petrobras.dataset.frame), len(petrobras.dataset.tags), petrobras.report.gap_count) == (3169, 108, 498)
    assert sum(tag.longest_flat == round(tag.coverage * 3169) > 0 for tag in health_of(petrobras.dataset)) == 14
    deltav = read(shared / "exports" / "real_deltav_resaved.csv")
    assert (len(deltav.frame), len(deltav.tags), deltav.period) == (3601, 21, 1)
    wincc = read(shared / "exports" / "real_wincc.csv").frame
    assert set(wincc["time"].dt.strftime("%Y-%m")) == {"2025-11"} and wincc["CauQ1_RCEa"][0] == -4.340278e-4


@pytest.mark.parametrize(("name", "batches", "tags"), [("nylon", 57, 10), ("dryer", 71, 10), ("etch", 129, 19)])
def test_batch_tables(shared, name, batches, tags):
    data = read(shared / "data" / name / "data.csv.gz")
    assert (len(data.batch_rows()), len(data.tags)) == (batches, tags)
