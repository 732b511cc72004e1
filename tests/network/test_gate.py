"""Sign-in, tokens and the guards, on a server that has little else."""

import time

import pytest
from flask import Flask

from fdd_core.errors import InputError
from fdd_core.live import alarms
from fdd_core.live.sources import push
from fdd_core.live.sources.base import Context
from fdd_web import api, context
from fdd_web.access import accounts, audit, protect, record, requires, tokens, user_name

PASSWORD = "three plain words"
PAGE = {"Accept": "text/html"}
ELSEWHERE = {"REMOTE_ADDR": "192.0.2.7"}  # only written into a request; nothing is sent


@pytest.fixture
def server(workspace):
    server = Flask(__name__)
    context.attach(server, workspace)
    server.register_blueprint(api.routes)
    protect(server, workspace)
    server.add_url_rule("/who", "who", requires("viewer")(lambda: user_name()))
    server.add_url_rule("/act", "act", requires("operator")(lambda: record("did", "it") or "ok"), methods=["POST"])
    server.add_url_rule("/undeclared", "undeclared", lambda: "leak")
    return server


@pytest.fixture
def client(server):
    return server.test_client()


@pytest.fixture
def ann(workspace):
    accounts.add(workspace, "ann", "engineer", PASSWORD)


def sign_in(client, password=PASSWORD, name="ann", path="/login", **more):
    return client.post(path, data={"name": name, "password": password}, **more)


def test_without_accounts_this_machine_needs_no_sign_in_but_undeclared_routes_stay_shut(client):
    assert client.get("/who").text == "local user"
    assert client.get("/undeclared").status_code == 403
    assert "default-src 'self'" in client.get("/who").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("host", "status"),
    [("127.0.0.1:8050", 200), ("[::1]:8050", 200), ("rebound.example", 400), ("localhost.example", 400), ("[", 400)],
)
def test_foreign_host_headers_are_refused(client, host, status):
    assert client.get("/who", environ_overrides={"HTTP_HOST": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_cross_site_writes_are_refused(client, workspace, headers, status):
    assert client.post("/act", headers=headers).status_code == status
    assert len(audit.entries(workspace)) == (status == 200)


def test_other_machines_get_nothing_in_clear_and_nothing_without_an_account(client, server):
    assert client.get("/login", environ_base=ELSEWHERE).status_code == 403
    assert client.get("https://localhost/who", environ_base=ELSEWHERE).status_code == 401
    server.extensions["access"].on_network = True  # as if its last account had been removed
    assert client.get("/who").status_code == 401


def test_signing_in_leads_back_to_the_page_and_actions_are_recorded_by_name(client, workspace, ann):
    form = client.get("/who?a=1&b=2", headers=PAGE).location
    signed_in = sign_in(client, name="ANN", path=form, base_url="https://localhost")
    assert signed_in.location == "/who?a=1&b=2"
    assert all(flag in signed_in.headers["Set-Cookie"] for flag in ("Secure", "HttpOnly", "SameSite=Lax"))
    client.post("/act")
    assert [entry[1:3] for entry in audit.entries(workspace)] == [("ann", "did"), ("ann", "signed in")]
    assert all(PASSWORD.encode() not in file.read_bytes() for file in workspace.path.glob("workspace.*"))


@pytest.mark.parametrize("target", ["//other.example", "/%5Cother.example", "https://other.example", "/%09/x.example"])
def test_signing_in_never_leads_to_another_site(client, target):
    assert client.get(f"/login?next={target}").location == "/"


ENDINGS = {
    "sign out": lambda client, workspace: client.post("/logout"),
    "new password": lambda client, workspace: accounts.set_password(workspace, "ann", "some other words"),
    "idle": lambda client, workspace: workspace.query("UPDATE sign_ins SET seen = seen - 13 * 3600"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_copied_cookie_dies_with_its_sign_in(client, server, workspace, ann, ending):
    copy = {"Cookie": sign_in(client).headers["Set-Cookie"].split(";")[0]}
    other = server.test_client(use_cookies=False)
    assert other.get("/who", headers=copy).text == "ann"
    ENDINGS[ending](client, workspace)
    assert other.get("/who", headers=copy).status_code == 401


def test_guessing_is_throttled_without_locking_out_other_machines(client, workspace, ann):
    guesser = {"environ_base": ELSEWHERE, "base_url": "https://localhost"}
    assert [sign_in(client, "wrong", **guesser).status_code for _ in range(6)] == [200] * 5 + [429]
    assert sign_in(client, **guesser).status_code == 429
    assert sign_in(client).status_code == 303
    sign_in(client, "", name="my secret words")
    assert [entry["who"] for entry in audit.entries(workspace, "wrong password")] == ["unknown name"] + ["ann"] * 5


def test_accounts_always_include_an_engineer(workspace, ann):
    accounts.add(workspace, "bob", "viewer", PASSWORD)
    with pytest.raises(InputError, match="no engineer"):
        accounts.remove(workspace, "ann")
    with pytest.raises(InputError, match="no engineer"):
        accounts.set_role(workspace, "ann", "viewer")
    assert [account.role for account in accounts.listed(workspace)] == ["engineer", "viewer"]


@pytest.fixture
def bearers(workspace):
    """Headers for reading, and for pushing to units 1 and 2."""
    for name in ("A", "B"):
        workspace.query(
            "INSERT INTO units (name, source, source_settings, settings) VALUES (?, 'push', '{}', '{}')", [name]
        )
    return [{"Authorization": f"Bearer {tokens.create(workspace, str(unit), unit)}"} for unit in (None, 1, 2)]


def test_a_token_does_only_what_it_was_made_for(client, bearers):
    callers = [{}, {"Authorization": "Bearer guess"}, *bearers]
    pushes = [client.post("/api/v1/units/1/samples", json={"T": 1}, headers=caller) for caller in callers]
    assert [answer.status_code for answer in pushes] == [401, 401, 403, 200, 403]
    assert [client.get("/api/v1/units", headers=caller).status_code for caller in callers] == [200, 401, 200, 403, 403]


def test_the_api_gives_units_alarms_and_events(client, workspace, bearers):
    for unit in (1, 2):
        alarms.raise_alarm(workspace, alarms.Occurrence(unit, "A", "process", "high", "Hot.", 1_700_000_000))
    alarms.return_alarm(workspace, 2, time.time())
    alarms.acknowledge(workspace, 2, "ann")

    def get(path):
        return client.get(f"/api/v1/{path}", headers=bearers[0])

    assert [(unit["name"], unit["unacknowledged"]) for unit in get("units").json["units"]] == [("A", 1), ("B", 0)]
    (still_open,) = get("alarms?state=open").json["alarms"]
    assert (still_open["id"], still_open["raised_at"]) == (1, "2023-11-14T22:13:20.000+00:00")
    assert [alarm["state"] for alarm in get("alarms?unit=2").json["alarms"]] == ["closed"]
    assert get("alarms/2").json["acknowledged_by"] == "ann"
    first = get("events?limit=3").json
    assert [event["event"] for event in get(f"events?after={first['next']}").json["events"]] == ["acknowledged"]
    assert [get(path).status_code for path in ("alarms/9", "alarms?limit=-1", "alarms?state=x")] == [404, 400, 400]


def test_bad_pushes_are_refused_and_counted_for_their_own_unit(client, workspace, bearers, monkeypatch):
    monkeypatch.setattr(push, "_pushes", push.Allowance(burst=5, per_second=2**-10))
    monkeypatch.setattr(push, "MOST_PUSHES_WAITING", 2)
    noisy, calm = (push.PushSource({}, Context(workspace, unit)) for unit in (1, 2))
    bodies = [b"{", b" " * 2**21, *[b'{"T": 1}'] * 4]
    answers = [client.post("/api/v1/units/1/samples", data=body, headers=bearers[1]) for body in bodies]
    assert [answer.status_code for answer in answers] == [400, 413, 200, 200, 503, 429]
    assert len(noisy.poll().observations) == 2
    assert noisy.refused == {"malformed": 1, "too large": 1, "backlog full": 1, "too frequent": 1}
    assert client.post("/api/v1/units/2/samples", json={"T": 2}, headers=bearers[2]).json == {"accepted": 1}
    assert [value for *_, value in calm.poll().observations] == [2] and not calm.refused


def test_pushes_are_delivered_again_until_they_are_committed(workspace, bearers):
    def values(delivery):
        return [value for *_, value in delivery.observations]

    source = push.PushSource({}, Context(workspace, 1))
    for payload in (b'{"T": 1}', b'{"T": 2}'):
        push.accept(workspace, 1, payload)
    first = source.poll()
    source.committed(first.cursor)
    push.accept(workspace, 1, b'{"T": 3}')
    assert (values(first), values(source.poll()), values(source.poll())) == ([1, 2], [3], [])
    assert values(push.PushSource({}, Context(workspace, 1), first.cursor).poll()) == [3]
    assert len(workspace.query("SELECT * FROM push_inbox")) == 2
