import numpy as np
import plants
import pytest

import fdd_core
from fdd_core.evaluation.standins import QUALITIES, SwissRoll
from fdd_web.workbench.words import ranges_table, timing


def test_each_mode_has_its_own_normal_band():
    frame = SwissRoll(seed=1).run(100)
    bands = ranges_table(fdd_core.fit(frame, "cni-pls", QUALITIES)).query("Tag == 'Sensor 2'").set_index("Mode")
    by_mode = frame.groupby("mode")["Sensor 2"]
    assert dict(bands["Usual"]) == pytest.approx(dict(by_mode.mean()))
    assert dict(bands["High"] - bands["Usual"]) == pytest.approx(dict(3 * by_mode.std()), rel=0.02)


def test_a_batch_that_stalls_or_ends_early_is_said_to():
    model, batch = fdd_core.fit(plants.batches(12), "pca", alignment="trajectory"), plants.batches(1, seed=1)
    half = len(batch) // 2
    stalled = batch.iloc[np.r_[:half, [half] * 60, half : len(batch)]].drop(columns="time", errors="ignore")
    assert timing(model.replay(batch)) == []
    assert "has only reached" in timing(model.replay(batch[:half]))[0]
    assert "behind the usual pace" in timing(model.replay(stalled.reset_index(drop=True)))[0]
