import io
import logging
import time

import pytest
from loopback import eventually
from webhook import Webhook

from fdd_core.errors import InputError
from fdd_core.live import alarms
from fdd_core.live.notifications import notifier, receivers, sending
from fdd_core.live.notifications.notifier import Notifier

URL = "https://fdd.plant.example"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(notifier, "LOOK_EVERY", 0.01)
    monkeypatch.setattr(notifier, "FIRST_RETRY", 0.01)


@pytest.fixture
def log():
    """What reaches the server's log. caplog would also show loggers that are cut off from it."""
    handler = logging.StreamHandler(io.StringIO())
    logging.getLogger().addHandler(handler)
    yield handler.stream
    logging.getLogger().removeHandler(handler)


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


@pytest.fixture
def alarm(workspace):
    def raised(sentence, unit_id=1, priority="high"):
        occurrence = alarms.Occurrence(unit_id, f"Kneader {unit_id}", "process", priority, sentence, time.time())
        return alarms.raise_alarm(workspace, occurrence)

    return raised


def caught_up(workspace, receiver_id):
    newest = workspace.query("SELECT max(id) FROM alarm_events")[0][0]
    eventually(lambda: receivers.get(workspace, receiver_id).last_event_id == newest)


def test_only_new_unshelved_alarms_of_its_units_and_priorities_reach_a_receiver(workspace, hook, alarm):
    alarm("Before it was added.")
    receiver = receivers.add(workspace, "Shift", hook.address, unit_ids=[1], least_priority="high")
    alarm("Another unit.", unit_id=2)
    alarm("Too low.", priority="medium")
    wanted = alarm("Jacket temperature is 2.1 C above normal.", priority="critical")
    alarms.shelve(workspace, alarm("Shelved."), "ann", 60, "Known.")
    with Notifier(workspace, URL):
        caught_up(workspace, receiver)
        alarms.acknowledge(workspace, wanted, "ann")
        caught_up(workspace, receiver)
    (message,) = hook.messages
    assert message["title"] == "FDD: critical alarm on Kneader 1"
    assert message["message"].splitlines()[1:] == [
        "Jacket temperature is 2.1 C above normal.",
        f"{URL}/journal?alarm={wanted}",
    ]


def test_a_failed_message_is_tried_again_even_after_a_restart(workspace, hook, alarm, log):
    receiver = receivers.add(workspace, "Shift", hook.address)
    hook.status = 503
    alarm("Hot.")
    with Notifier(workspace, URL):
        eventually(lambda: hook.tries >= 3)
    assert "HTTP status 503" in receivers.get(workspace, receiver).problem
    assert "will be tried again" in log.getvalue() and Webhook.SECRET not in log.getvalue()
    hook.status = 200
    with Notifier(workspace, URL):
        caught_up(workspace, receiver)
    assert len(hook.messages) == 1 and receivers.get(workspace, receiver).problem == ""


def test_a_receiver_that_hangs_delays_nobody_else(workspace, hook, alarm):
    with Notifier(workspace, URL), Webhook() as hanging:
        hanging.answering.clear()
        receivers.add(workspace, "A hanging one", hanging.address + "?rto=300")
        receiver = receivers.add(workspace, "Shift", hook.address)
        for sentence in ("One.", "Two."):
            alarm(sentence)
            caught_up(workspace, receiver)
            eventually(lambda: hanging.tries)
        assert (len(hook.messages), hanging.tries, hanging.messages) == (2, 1, [])


def test_alarms_over_the_rate_limit_wait_and_go_out_as_one_message(workspace, hook, alarm, monkeypatch):
    now, real = [0.0], notifier.Allowance
    monkeypatch.setattr(notifier, "Allowance", lambda *limits: real(*limits, clock=lambda: now[0]))
    receiver = receivers.add(workspace, "Shift", hook.address)
    with Notifier(workspace, URL):
        for _ in range(notifier.BURST):
            alarm("Early.")
            caught_up(workspace, receiver)
        witness = receivers.add(workspace, "Witness", hook.address, unit_ids=[9])
        for number in range(25):
            alarm(f"Flood {number}.", priority="critical" if number == 3 else "low")
        caught_up(workspace, witness)
        assert hook.tries == notifier.BURST
        now[0] += notifier.SPACING
        caught_up(workspace, receiver)
    (digest,) = hook.messages[notifier.BURST :]
    assert digest["title"] == "FDD: critical alarm on Kneader 1 and 24 more"
    assert digest["message"].splitlines()[1] == "Flood 3." and "And 15 more" in digest["message"]


def test_a_name_stays_text_for_a_service_that_reads_markup(hook):
    for form in ("html", "markdown"):
        sending.send(f"{hook.address}?format={form}", sending.Message("A\r\nB", [("<img> [a](b)", URL)]))
    html, markdown = hook.messages
    assert "<img" not in html["message"] and "&lt;img" in html["message"] and "\n" not in html["title"]
    assert markdown["message"].splitlines() == [r"\<img\> \[a\]\(b\)", f"[Open in FDD]({URL})"]


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hunter2", "not understood"),
        ("mailto://ann:hunter2@mail.plant.example", "unencrypted"),
        ("workflows://127.0.0.1/hunter2/b?template=/a/file", "template"),
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(workspace, address, message, log):
    with pytest.raises(InputError, match=message) as refusal:
        receivers.add(workspace, "Shift", address)
    assert "hunter2" not in str(refusal.value) + log.getvalue()


@pytest.mark.parametrize(
    ("address", "service"),
    [
        ("mailtos://ann:p%40ss@mail.plant.example?from=fdd@plant.example&to=shift@plant.example", "E-Mail"),
        ("mailto://mail.plant.example?from=fdd@plant.example&to=shift@plant.example", "E-Mail"),
        ("https://prod-1.westeurope.logic.azure.com:443/workflows/ab12/triggers/manual/paths/invoke?sig=cd34", "Teams"),
    ],
)
def test_the_documented_addresses_are_understood(address, service):
    assert service in sending.service_of(address)
