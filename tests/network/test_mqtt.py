import json
import time
from contextlib import closing

import pytest
from loopback import PASSWORD, USER, Broker

from fdd_core.errors import InputError
from fdd_core.live.sources import mqtt
from fdd_core.live.sources.base import EVERY_TAG


@pytest.fixture
def broker(tmp_path):
    with closing(Broker(tmp_path)) as broker:
        yield broker


@pytest.fixture
def subscribe(watch, broker):
    def subscribed(topics, **more):
        return watch("mqtt", host="127.0.0.1", port=broker.port, tls=False, topics=topics, **more).connected()

    return subscribed


def test_tags_are_named_by_what_the_topics_do_not_share(broker, subscribe):
    whole, per_tag, single, devices = map(subscribe, ["k1/json", "k2/#", "k2/T", "+/json"])
    broker.publish(("k2/T", "2"), ("k2/motor/load", '{"value": 3}'), ("k1/json", '{"T": 1}'), ("k3/json", '{"T": 4}'))
    assert whole.sees("T", 1).pairs == [("T", 1)]
    assert per_tag.sees("motor/load", 3).pairs == [("T", 2), ("motor/load", 3)]
    assert single.sees("T", 2).pairs == [("T", 2)]
    assert devices.sees("k3/json/T", 4).pairs == [("k1/json/T", 1), ("k3/json/T", 4)]


def test_a_restart_of_the_broker_or_of_fdd_is_marked_as_an_outage(broker, subscribe):
    start = time.time() - 100
    unit = subscribe("k1")
    broker.publish(("k1", json.dumps({"time": start, "T": 1})))
    unit.sees("T", 1)
    broker.close()
    assert "broker" in unit.problem() or "No connection" in unit.problem()
    broker.start()
    unit.connected()
    broker.publish(("k1", json.dumps({"time": start + 9, "T": 2})))
    assert unit.sees("T", 2).pairs == [("T", 1), (EVERY_TAG, None), ("T", 2)]
    assert unit.observations[1].time == pytest.approx(start, abs=0.01)
    assert unit.until is None  # a broker that is up does not show that the publisher is

    (mark,) = subscribe("k1", cursor=unit.cursor).observations
    assert mark == (pytest.approx(start + 9, abs=0.01), EVERY_TAG, None)


def test_retained_values_count_only_once_the_publisher_is_heard(broker, subscribe):
    broker.publish(("k1/batch", "B7"), ("k1/T", "1"), retain=True)
    unit = subscribe("k1/#")
    broker.publish(("k1/T", "{"))
    assert unit.wait(lambda: unit.source.refused).observations == []
    broker.publish(("k1/T", "2"))
    assert unit.sees("T", 2).pairs == [("batch", "B7"), ("T", 2)]


def test_bad_messages_are_counted_and_disturb_no_other_unit(broker, subscribe, monkeypatch):
    monkeypatch.setattr(mqtt, "MESSAGE_BURST", 10)
    monkeypatch.setattr(mqtt, "MESSAGES_PER_SECOND", 2**-10)
    noisy, calm = subscribe("noisy"), subscribe("calm")
    broker.publish(("noisy", b"\xff"), ("noisy", b"1" * 2**21), *[("noisy", "1")] * 20, ("calm", "5"))
    noisy.wait(lambda: noisy.source.refused.total() == 14)
    assert noisy.source.refused == {"malformed": 1, "too large": 1, "too frequent": 12}
    assert len(noisy.observations) == 8
    assert not calm.sees("calm", 5).source.refused


def test_tls_with_a_password_or_a_client_certificate(broker, watch):
    trusting = {"host": "127.0.0.1", "topics": "T", "authority": broker.certificate.read_text()}
    user = {"port": broker.tls_port, "user": USER, "password": PASSWORD}
    own = {"port": broker.mutual_port, "certificate": broker.certificate.read_text(), "key": broker.key.read_text()}
    units = [watch("mqtt", **trusting, **user).connected(), watch("mqtt", **trusting, **own).connected()]
    broker.publish(("T", "1"))
    assert [unit.sees("T", 1).pairs for unit in units] == [[("T", 1)]] * 2

    wrong = watch("mqtt", **trusting, **user | {"password": "wrong-one"}).problem()
    assert "Check the user name" in wrong and "wrong-one" not in wrong
    assert "not trusted" in watch("mqtt", **trusting | {"authority": ""}, **user).problem()
    assert "TLS" in watch("mqtt", **trusting, port=broker.port).problem()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tls": False, "user": "u", "password": "p"}, "unencrypted"),
        ({"host": "mqtt://u:p@127.0.0.1:1883"}, "name or address alone"),
        ({"topics": "a/#/b"}, "not valid"),
        ({"topics": "a+"}, "not valid"),
        ({"authority": "no certificate"}, "cannot be read"),
    ],
)
def test_settings_that_cannot_work_or_would_leak_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        mqtt.MqttSource.check({"host": "127.0.0.1", "topics": "a/+/#"} | settings)
