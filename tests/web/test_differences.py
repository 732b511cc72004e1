import numpy as np
import pandas as pd

import fdd_core
from fdd_web.workbench.differences import _profiles


def test_a_gap_that_is_filled_in_during_an_upset_is_not_called_a_difference():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(800, 1)) + 0.2 * random.normal(size=(800, 3)), columns=["a", "b", "c"])
    new = frame[600:].reset_index(drop=True)
    new.loc[100:140, ["a", "b"]] += 60
    new.loc[100:140, "c"] = np.nan
    _, sizes = _profiles([fdd_core.fit(frame[:600], "pca").replay(new)], None)
    assert sizes["a"] > 10 and sizes["c"] < 2
