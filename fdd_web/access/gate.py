"""The checks that every request passes."""

import ipaddress
from typing import NoReturn

from flask import Flask, Response, abort, current_app, jsonify, make_response, redirect, request, url_for

from fdd_core.workspace.workspace import Workspace
from fdd_web.access import login, tokens
from fdd_web.access.identity import Site, allowed, asked_host, is_local, is_loopback, site, user
from fdd_web.access.rules import CALLBACK_ENDPOINT, CALLBACK_ROLES, Role, rule_of

LARGEST_CALLBACK = 64 * 2**20  # bytes; files go through the upload routes instead

HEADERS = {
    # The browser itself then refuses any request to another machine. Dash and Plotly need inline scripts and styles.
    "Content-Security-Policy": (
        "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def protect(server: Flask, workspace: Workspace) -> None:
    """Call once, on the Dash app's server."""
    server.extensions["access"] = Site(workspace)
    login.set_up(server, workspace)
    server.before_request(_admit)
    server.after_request(_add_headers)


def refuse(status: int, message: str) -> NoReturn:
    """End the request with a message: plain text for a person who followed a link, JSON for a program."""
    response = Response(message, mimetype="text/plain") if _wants_page() else jsonify(error=message)
    abort(make_response(response, status, {"WWW-Authenticate": "Bearer"} if status == 401 else {}))


def _admit() -> None:
    _check_address()
    if request.method not in ("GET", "HEAD", "OPTIONS"):
        _check_same_origin()
    if request.endpoint is None:
        return  # Flask answers 404 or 405
    rule = rule_of(request.endpoint, current_app.view_functions[request.endpoint])
    if rule is None:
        refuse(403, "Nobody may use this address: it does not declare who can.")
    if rule == "push":
        _check_token((request.view_args or {})["unit_id"])
    elif rule == "token" and request.authorization and request.authorization.type == "bearer":
        _check_token(None)
    elif rule != "public":
        _check_role("viewer" if rule == "token" else rule)
    if request.endpoint == CALLBACK_ENDPOINT:
        _check_role(_callback_role())


def _check_address() -> None:
    host = asked_host()
    # A hostile page can point a name of its own at this machine, but not a bare address.
    if not (is_loopback(host) or host in site().names or (site().on_network and _is_address(host))):
        refuse(400, "This server does not answer to that name. To use it, start the server with --url https://NAME.")
    if not (request.is_secure or is_local()):
        refuse(403, "Other machines must use https://. A TLS proxy must send the header X-Forwarded-Proto: https.")


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _check_same_origin() -> None:
    """Browsers say where a write comes from. Other programs send neither header, and hold no browser's cookie."""
    own = f"{request.scheme}://{request.host}".lower()
    foreign = request.headers.get("Origin", own).lower() != own
    if foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        refuse(403, "Another site may not change anything here. A proxy must pass the Host header on unchanged.")


def _check_token(unit_id: int | None) -> None:
    secret = request.authorization.token if request.authorization else None
    token = tokens.find(site().workspace, secret) if secret else None
    if token is None:
        refuse(401, "Send a valid token as 'Authorization: Bearer TOKEN'. An engineer makes one under Settings.")
    if token.unit_id != unit_id:
        refuse(403, "This token does not allow that. A token either reads, or pushes to one unit.")


def _check_role(role: Role) -> None:
    if allowed(role):
        return
    if user() is not None:
        refuse(403, f"This needs the role {role}. Ask an engineer, or sign in with another account.")
    if _wants_page():
        abort(redirect(url_for("login.form", next=request.full_path.rstrip("?"))))
    refuse(401, "Sign in first. A program sends 'Authorization: Bearer TOKEN' instead.")


def _callback_role() -> Role:
    request.max_content_length = LARGEST_CALLBACK
    body = request.get_json(silent=True)
    role = CALLBACK_ROLES.get(str(body.get("output"))) if isinstance(body, dict) else None
    if role is None:
        refuse(403, "The server does not know this action. Reload the page.")
    return role


def _wants_page() -> bool:
    return "text/html" in request.headers.get("Accept", "")


def _add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    if not response.get_etag()[0]:
        response.headers.setdefault("Cache-Control", "no-store")  # plant data stays off a shared computer's disk
    return response
