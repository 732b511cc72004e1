import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from loopback import PASSWORD, USER, Plc

from fdd_core.errors import InputError
from fdd_core.live.sources.base import EVERY_TAG, Context
from fdd_core.live.sources.opcua import OpcUaSource

NODES = "T = ns=2;s=K1.T\nnsu=urn:test:plant;s=K1.batch"
VALUES = {"T": 1.0, "batch": "B7", "on": True, "all": [1.0, 2.0]}
BATCH = "nsu=urn:test:plant;s=K1.batch"


@pytest.fixture(scope="module")
def running_plc(tmp_path_factory):
    with closing(Plc(tmp_path_factory.mktemp("plc"), VALUES)) as plc:
        yield plc


@pytest.fixture
def plc(running_plc):
    running_plc.write({"T": 1.0})
    running_plc.trusts_clients = True
    return running_plc


def browse(*arguments):
    with ThreadPoolExecutor() as thread:  # as for a page; after browser tests, this thread has an event loop
        return thread.submit(OpcUaSource.browse, *arguments).result()


def test_browsed_tags_can_be_subscribed_to(plc, workspace, watch):
    values, context = OpcUaSource.check({"address": plc.address, "security": "none"}), Context(workspace)
    (folder,) = browse(values, context, None)
    assert (folder.label, folder.is_folder) == ("Kneader", True)
    motor, *tags, every = browse(values, context, folder.id)
    assert [member.label for member in browse(values, context, motor.id)] == ["Speed"]
    assert [tag.label for tag in tags] == ["all", "batch", "on", "T"]

    lines = [tags[-1].id, every.id, "typo = ns=2;s=none", "gone = nsu=urn:other;i=1"]
    unit = watch("opcua", **values | {"nodes": "\n".join(lines)})
    assert dict(unit.wait(lambda: len(unit.pairs) == 4).pairs) == {"T": 1, "batch": "B7", "on": 1, "all": None}
    unit.wait(lambda: "all (not a single value)" in unit.source.status.text)
    assert "typo (BadNodeIdUnknown)" in unit.source.status.text and "gone (unknown" in unit.source.status.text


@pytest.mark.parametrize("status", ["BadSensorFailure", "UncertainLastUsableValue"])
def test_a_value_that_is_not_good_is_a_gap(plc, watch, status):
    unit = watch("opcua", address=plc.address, security="none", nodes=NODES).sees("T", 1)
    plc.write({"T": 99.0}, status)
    unit.sees("T", None).wait(lambda: f"T ({status})" in unit.source.status.text)
    plc.write({"T": 2.0})
    unit.sees("T", 2).wait(lambda: unit.source.status.text == "Connected.")
    assert ("T", 99) not in unit.pairs


def test_steady_values_hold_while_the_server_answers_and_not_across_its_restart(plc, watch):
    unit = watch("opcua", address=plc.address, security="none", nodes=NODES).sees("T", 1).sees(BATCH, "B7")
    steady_from = time.time()
    unit.wait(lambda: (unit.until or 0) > steady_from)
    plc.close()
    stopped = time.time()
    unit.problem()
    assert unit.until < stopped + 1 and unit.observations[-1] == (pytest.approx(unit.until, abs=0.01), EVERY_TAG, None)
    plc.start(VALUES | {"T": 3.0})
    unit.wait(lambda: len(unit.pairs) == 5)
    assert dict(unit.pairs[3:]) == {"T": 3, BATCH: "B7"}


def test_a_secure_link_needs_trust_both_ways_and_the_right_password(plc, watch):
    thumbprint = hashlib.sha1(plc.certificate.with_suffix(".der").read_bytes()).digest()
    settings = {"address": plc.address, "nodes": NODES, "user": USER, "password": PASSWORD}
    assert f"not trusted yet. Its thumbprint is {thumbprint.hex().upper()}" in watch("opcua", **settings).problem()
    assert "has changed" in watch("opcua", **settings, thumbprint="AB" * 20).problem()

    settings["thumbprint"] = thumbprint.hex(":")
    assert watch("opcua", **settings).sees("T", 1).connected().source.status.text == "Connected."
    assert ("T", 1) in watch("opcua", **settings, security="sign", password_in_clear=True).sees("T", 1).pairs
    wrong = watch("opcua", **settings | {"password": "wrong-one"}).problem()
    assert "refused the user" in wrong and "wrong-one" not in wrong
    plc.trusts_clients = False
    assert "opcua-client.der" in watch("opcua", **settings).problem()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"security": "none", "user": "u", "password": "p"}, "unencrypted"),
        ({"address": "opc.tcp://u:p@127.0.0.1:4840"}, "their own fields"),
        ({"nodes": "Temperature"}, "no node id"),
        ({"nodes": "PV = ns=2;i=1\nPV = ns=2;i=2"}, "Two tags are named PV"),
    ],
)
def test_settings_that_cannot_work_or_would_leak_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        OpcUaSource.check({"address": "opc.tcp://127.0.0.1:4840"} | settings)
