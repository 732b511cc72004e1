import pandas as pd
import plants

import fdd_core
from fdd_web.training import training_notice


def test_an_odd_training_batch_is_not_passed_off_as_an_ordinary_one():
    good, odd = plants.batches(24), plants.with_step(plants.batches(1, 9), "pressure", 0.3, 20).assign(batch="odd")
    model, first = fdd_core.fit(pd.concat([good, odd], ignore_index=True), "pca"), good["batch"].iloc[0]
    assert "unlike the rest of the training data. The model learnt" in training_notice(model.replay(odd), "odd")
    assert "looks better" in training_notice(model.replay(good[good["batch"] == first]), str(first))
    assert training_notice(model.replay(plants.batches(1, 5)), "odd") == ""
