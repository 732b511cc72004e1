"""`fdd user`, and serving with TLS or behind a proxy. All traffic stays on loopback."""

import io
import re
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
import requests
from fdd_app.cli import main
from flask import Flask
from loopback import eventually, free_port, listening, program

from fdd_core.errors import InputError
from fdd_core.workspace.certificates import self_signed
from fdd_core.workspace.workspace import Workspace
from fdd_web.access import accounts, audit, protect, tokens
from fdd_web.access import listening as listener

PASSWORD = "three plain words"
GUIDE = Path(__file__).resolve().parents[2] / "docs" / "access.md"


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    accounts.add(workspace, "ann", "engineer", PASSWORD)
    return workspace


@pytest.fixture
def certificate(tmp_path):
    return self_signed(tmp_path / "plant", ["127.0.0.1", "fdd.plant.example"], days=2)


def test_the_user_command(tmp_path, monkeypatch, capsys):
    def user(*arguments, typed=PASSWORD):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed + "\r\n"))
        return main(["user", *arguments, "--workspace", str(tmp_path)]), "".join(capsys.readouterr())

    done = [user("add", "ann"), user("add", "bob"), user("add", "cy"), user("remove", "cy")]
    done += [user("role", "bob", "operator"), user("password", "bob", typed="some other words")]
    assert [code for code, _ in done] == [0] * 6
    assert user("list") == (0, "ann\tengineer\nbob\toperator\n")
    assert accounts.password_is_right(Workspace(tmp_path), "bob", "some other words")
    assert len(audit.entries(Workspace(tmp_path), "command line")) == 6
    refused = [user("add", "ANN"), user("add", "dee", typed="short"), user("role", "bob", "boss"), user("remove", "x")]
    for (code, said), cause in zip(refused, ["already", "characters", "no role", "no account"], strict=True):
        assert code == 2 and cause in said


@pytest.mark.parametrize(
    ("address", "message"),
    [
        (listener.Address("0.0.0.0"), "fdd user add"),
        (listener.Address("192.0.2.7"), "fdd user add"),
        (listener.Address(""), "fdd user add"),
        (listener.Address(url="https://fdd.plant.example"), "fdd user add"),
        (listener.Address(url="http://fdd.plant.example"), "https://"),
        (listener.Address(certificate=GUIDE), "cannot be used"),
    ],
)
def test_an_unsafe_start_is_refused_before_anything_listens(tmp_path, monkeypatch, address, message):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listens"))
    server = Flask(__name__)
    protect(server, Workspace(tmp_path))
    with pytest.raises(InputError, match=message):
        listener.Listener(server, address, 0)


def test_beyond_loopback_a_certificate_is_made_once(workspace, monkeypatch):
    monkeypatch.setattr(listener, "is_loopback", lambda _: False)
    monkeypatch.setattr(socket, "getfqdn", lambda: "fdd.plant.example")
    server = Flask(__name__)
    protect(server, workspace)
    made = []
    for _ in range(2):
        started = listener.Listener(server, listener.Address("127.0.0.1"), 0)
        started.close()
        made.append((workspace.path / "keys" / "server.pem").read_text())
    assert started.url.startswith("https://") and made[0] == made[1]
    assert b"fdd.plant.example" in ssl.PEM_cert_to_DER_cert(made[0])


def test_with_tls_a_browser_signs_in_and_a_program_pushes(start_server, browser, workspace, certificate):
    server = start_server("--certificate", certificate[0], "--key", certificate[1], workspace=workspace.path)
    port = int(server.url.rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)), browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()  # while a connection that never shakes hands is open
        page.goto(f"{server.url}/account")
        page.get_by_label("Name").fill("ann")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="ann").wait_for()
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://127.0.0.1:{port}/login")

    workspace.query("INSERT INTO units VALUES (1, 'A', 'push', '{}', '{}', 0, 1)")
    bearer = {"Authorization": f"Bearer {tokens.create(workspace, 'PLC', 1)}"}
    in_chunks = iter([b'{"T": 1,', b' "P": 2}'])
    answer = requests.post(f"{server.url}/api/v1/units/1/samples", in_chunks, headers=bearer, verify=certificate[0])
    assert answer.json() == {"accepted": 2}


def test_the_guide_to_a_proxy_works_in_nginx(start_server, workspace, certificate, tmp_path, request):
    nginx, secure, plain = program("nginx"), free_port(), free_port()
    name = f"fdd.plant.example:{secure}"
    server = start_server("--url", f"https://{name}", "--port", str(own := free_port()), workspace=workspace.path)
    block = re.search(r"```nginx\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    block = block.replace("443 ssl;", f"127.0.0.1:{secure} ssl; listen 127.0.0.1:{plain};").replace("8050", str(own))
    block = block.replace("/etc/ssl/fdd.pem", str(certificate[0])).replace("/etc/ssl/fdd.key", str(certificate[1]))
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {block} }}"
    (tmp_path / "nginx.conf").write_text(settings)
    proxy = subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
    request.addfinalizer(lambda: (proxy.kill(), proxy.wait()))
    eventually(lambda: listening(secure))

    form, headers = {"name": "ann", "password": PASSWORD}, {"Host": name, "Origin": f"https://{name}"}
    through = {"verify": certificate[0], "allow_redirects": False}
    assert server.url == f"https://{name}"
    assert requests.get(f"https://127.0.0.1:{secure}/_dash-layout", headers=headers, **through).status_code == 401
    signed_in = requests.post(f"https://127.0.0.1:{secure}/login", form, headers=headers, **through)
    assert signed_in.status_code == 303 and "Secure" in signed_in.headers["Set-Cookie"]
    headers["Cookie"] = signed_in.headers["Set-Cookie"].split(";")[0]
    assert requests.get(f"https://127.0.0.1:{secure}/_dash-layout", headers=headers, **through).status_code == 200
    in_clear = requests.get(f"http://127.0.0.1:{plain}/login", headers={"Host": name, "X-Forwarded-Proto": "https"})
    assert in_clear.status_code == 403 and "https://" in in_clear.text
