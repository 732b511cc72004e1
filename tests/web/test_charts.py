import io

import numpy as np
import pandas as pd
import pytest

from fdd_core.data.export import csv_text
from fdd_web.charts import downsample, plain, severity_axis


@pytest.mark.parametrize("count", [601, 1000, 9_999, 100_003])
def test_downsampling_keeps_the_ends_the_spikes_and_a_gap(count):
    values = np.random.default_rng(count).normal(size=count)
    values[[17, count // 2, count - 9]] = 50, np.nan, -50
    rows = downsample(values, 600)
    assert len(rows) <= 600 and (np.diff(rows) > 0).all()
    assert {0, 17, count // 2, count - 9, count - 1} <= set(rows)


def test_a_short_series_is_drawn_whole():
    assert downsample(np.zeros(5)).tolist() == [0, 1, 2, 3, 4]


def test_markup_and_templates_are_escaped():
    assert plain("<b>T&C</b> %{y}") == "&lt;b&gt;T&amp;C&lt;/b&gt; %&#123;y}"


def test_a_spreadsheet_finds_no_formula_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=tag": ["=1+1", " @x", "plain", None], "value": [-1.5, 2, 3, 4]})
    read = pd.read_csv(io.StringIO(csv_text(frame)))
    assert read["'=tag"].tolist()[:3] == ["'=1+1", "' @x", "plain"]
    assert read["value"].tolist() == [-1.5, 2, 3, 4]


@pytest.mark.parametrize("highest", [0.5, 12, 40_000])
def test_severity_labels_name_the_limit_and_keep_apart(highest):
    axis = severity_axis(np.array([0.1, highest]))
    assert "limit 1" in axis["ticktext"]
    assert np.diff(axis["tickvals"]).min() > axis["range"][1] / 6
