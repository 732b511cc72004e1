"""Each network source feeding a real unit, through an outage in the middle of a batch."""

import json
import time
from contextlib import closing

import numpy as np
import pytest
from loopback import BATCH, Broker, Plc, eventually, messages, timed_model

from fdd_core.live import history, units
from fdd_core.live.loop import Monitor
from fdd_core.live.sources import push
from fdd_core.live.status import unit_states
from fdd_core.workspace import models


@pytest.fixture(scope="module")
def model():
    return timed_model()


class Watch:
    def __init__(self, workspace, model, source, **settings):
        self.workspace = workspace
        units.add(workspace, "Kneader", source, settings, models.add(workspace, model, "Model"))

    def status(self):
        return unit_states(self.workspace)[0]

    def heat(self):
        """In the one batch that there must be."""
        runs = self.workspace.query("SELECT id, name FROM runs")
        assert [run["name"] for run in runs] in ([], ["B7"])
        return history.table(self.workspace, runs[0]["id"])["heat"].to_numpy() if runs else np.empty(0)


def test_mqtt_across_a_restart_of_the_broker(workspace, model, tmp_path):
    start = time.time() - 100
    with closing(Broker(tmp_path)) as broker, Monitor(workspace):
        unit = Watch(workspace, model, "mqtt", host="127.0.0.1", port=broker.port, tls=False, topics="k1")
        eventually(lambda: unit.status()["connected"])
        broker.publish(*[("k1", message) for message in messages(range(20), start)])
        eventually(lambda: len(unit.heat()) == 20)
        broker.close()
        eventually(lambda: unit.status()["state"] == "no data")
        broker.start()
        eventually(lambda: unit.status()["connected"])
        broker.publish(("k1", "{"), *[("k1", message) for message in messages(range(24, 40), start)])
        eventually(lambda: len(unit.heat()) == 40)
        assert unit.status()["refused"] == {"malformed": 1}
    np.testing.assert_array_equal(unit.heat(), BATCH["heat"][:40].mask(lambda heat: heat.index.isin(range(20, 24))))


def test_opcua_across_a_restart_of_the_server(workspace, model, tmp_path):
    before, after = BATCH.to_dict("records")[:2]
    nodes = "\n".join(f"{tag.title()} = ns=2;s=K1.{tag}" for tag in before)
    with closing(Plc(tmp_path, before)) as plc, Monitor(workspace):
        unit = Watch(workspace, model, "opcua", address=plc.address, security="none", nodes=nodes)
        eventually(lambda: (unit.heat() == before["heat"]).sum() >= 3)  # steady values go on making samples
        plc.close()
        eventually(lambda: unit.status()["state"] == "no data")
        plc.start(after)
        eventually(lambda: after["heat"] in unit.heat())
    heat = unit.heat()
    resumed = np.argmax(heat == after["heat"])
    assert np.isnan(heat[resumed - 1]) and set(heat[:resumed][~np.isnan(heat[:resumed])]) == {before["heat"]}


@pytest.mark.parametrize("odd", ["Bad Input", "inf", 1e308, None])
def test_a_pushed_value_that_is_no_measurement_does_not_stop_the_unit(workspace, model, odd):
    samples = [json.loads(message) for message in messages(range(10), time.time() - 100)]
    samples[4]["flow"] = odd
    with Monitor(workspace):
        unit = Watch(workspace, model, "push")
        push.accept(workspace, 1, json.dumps(samples).encode())
        eventually(lambda: len(unit.heat()) == 10 or unit.status()["state"] == "stopped")
    assert len(unit.heat()) == 10, unit.status()["message"]
