"""Units with network sources, set up in the browser and fed through a real server."""

import re
import threading
import time
from contextlib import closing, suppress

import numpy as np
import plants
import pytest
import requests
from loopback import BATCH, PASSWORD, USER, Broker, Plc, eventually, messages, timed_model
from playwright.sync_api import expect
from webhook import Webhook

from fdd_core.live import history, units
from fdd_core.live.notifications import receivers
from fdd_core.live.status import unit_states
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace
from fdd_web.access import tokens


@pytest.fixture(scope="module")
def model():
    return timed_model()


@pytest.fixture(scope="module")
def server(start_server, model):
    server = start_server()
    models.add(server.workspace, model, "Kneader")
    return server


def field(page, label):
    return page.get_by_label(re.compile(f"^{label}"))


def start_monitoring(page, workspace):
    page.get_by_role("button", name="Start monitoring").click()
    page.wait_for_url(re.compile(r"/unit\?id="))
    unit_id = int(page.url.rpartition("=")[2])
    eventually(lambda: unit_states(workspace, unit_id)[0]["connected"])
    return unit_id


def test_opcua_is_trusted_browsed_and_monitored_and_its_password_never_comes_back(server, page, tmp_path):
    answers = []
    page.on("response", lambda answer: answer.request.resource_type == "fetch" and answers.append(answer))
    with closing(Plc(tmp_path, BATCH.to_dict("records")[0])) as plc:
        page.goto("/units/new?source=opcua")
        field(page, "Server(?! thumb)").fill(plc.address)
        field(page, "User name").fill(USER)
        field(page, "Password").fill(PASSWORD)
        page.get_by_role("button", name="Test connection").click()
        thumbprint = re.search("[0-9A-F]{40}", page.get_by_text("not trusted yet").text_content())[0]
        field(page, "Server thumbprint").fill(thumbprint)
        page.get_by_role("button", name="Browse for tags").click()
        page.locator("#unit-nodes").get_by_role("button", name="Kneader").click()
        page.get_by_role("button", name="All 7 tags").click()
        expect(field(page, "Tags")).to_have_value(re.compile("heat = nsu="))
        page.get_by_role("button", name="Test connection").click()
        expect(page.locator("#unit-tested")).to_contain_text("6 of the unit's 6 tags were found")
        unit_id = start_monitoring(page, server.workspace)
        eventually(lambda: unit_states(server.workspace, unit_id)[0]["batch"] == "B7")

        page.evaluate(f"fdd.navigate('/unit/setup?id={unit_id}')")
        page.get_by_role("button", name="Test connection").click()  # with the stored password
        expect(page.locator("#unit-tested")).to_contain_text("6 of the unit's 6 tags were found")
    shown = [answer.text() for answer in answers if answer.request.timing["responseEnd"] >= 0 and answer.status == 200]
    logs = [file.read_text() for file in (server.log, *server.workspace.path.glob("logs/*"))]
    assert any(thumbprint in text for text in shown)
    assert not any(PASSWORD in text for text in (*shown, *logs, requests.get(f"{server.url}/api/v1/units").text))


def test_an_mqtt_fault_is_notified_with_a_link_that_opens_its_alarm(server, page, tmp_path):
    with closing(Broker(tmp_path)) as broker, Webhook() as hook:
        start = time.time() - 60
        broker.publish(("plant/k1", messages([0], start)[0]), retain=True)
        page.goto("/units/new?source=mqtt")
        field(page, "Broker").fill("127.0.0.1")
        field(page, "Port").fill(str(broker.port))
        field(page, "Encrypt with TLS").uncheck()
        field(page, "Topics").fill("plant/k1")
        page.get_by_role("button", name="Test connection").click()
        expect(page.locator("#unit-tested")).to_contain_text("6 of the unit's 6 tags were found")
        unit_id = start_monitoring(page, server.workspace)
        receivers.add(server.workspace, "Shift", hook.address, [unit_id], "high")
        faulty = plants.with_step(BATCH, "pressure", 1, start=20)
        broker.publish(*[("plant/k1", message) for message in messages(range(30), start, faulty)])
        _, sentence, link = eventually(lambda: hook.messages)[0]["message"].splitlines()[:3]
    assert "pressure" in sentence
    page.goto(link)
    expect(page.get_by_text(sentence).first).to_be_visible()


def test_every_acknowledged_push_survives_a_kill(start_server, model, tmp_path):
    workspace = Workspace(tmp_path)
    unit_id = units.add(workspace, "Kneader", "push", {}, models.add(workspace, model, "Kneader"))
    bearer = {"Authorization": f"Bearer {tokens.create(workspace, 'PLC', unit_id)}"}
    unsent = messages(range(len(BATCH)), time.time() - 60)

    def send(server):
        """As a sender should: a message is dropped only once it is acknowledged."""
        with suppress(requests.RequestException):
            while unsent:
                requests.post(
                    f"{server.url}/api/v1/units/{unit_id}/samples", unsent[0], headers=bearer
                ).raise_for_status()
                del unsent[0]

    first = start_server(workspace=tmp_path)
    sender = threading.Thread(target=send, args=(first,))
    sender.start()
    eventually(lambda: len(unsent) <= 40)
    first.stop()
    sender.join()
    send(start_server(workspace=tmp_path))

    eventually(lambda: workspace.query("SELECT count(*) FROM live_samples")[0][0] >= len(BATCH))
    recorded = history.table(workspace, 1)
    np.testing.assert_array_equal(recorded[plants.TAGS], BATCH[plants.TAGS])
    np.testing.assert_allclose(recorded[history.SEVERITY], model.score(BATCH)["severity"], atol=1e-6)
