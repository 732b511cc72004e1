"""Signing in and out."""

import re
import secrets

import flask_login
from flask import Blueprint, Flask, redirect, render_template, request, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue

from fdd_core.errors import InputError
from fdd_core.workspace.workspace import Workspace
from fdd_web.access import accounts, audit, tokens
from fdd_web.access.identity import SignedIn, login_needed, record, site
from fdd_web.access.rules import requires

LARGEST_FORM = 20_000  # bytes

routes = Blueprint("login", __name__, template_folder="templates")


class TooManyTries(InputError):
    pass


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def set_up(server: Flask, workspace: Workspace) -> None:
    key_file = workspace.folder("keys") / "cookies.key"
    if not (key_file.exists() and key_file.stat().st_size):
        key_file.touch(mode=0o600)
        key_file.write_bytes(secrets.token_bytes(32))
    server.secret_key = key_file.read_bytes()
    server.session_interface = _Cookies()
    # Browsers share cookies between ports, so two servers on one machine need two names.
    name = "fdd-" + tokens.digest(str(workspace.path))[:8]
    server.config.update(SESSION_COOKIE_NAME=name, SESSION_COOKIE_SAMESITE="Lax")
    manager = flask_login.LoginManager(server)
    manager.session_protection = None
    manager.user_loader(_load)
    server.register_blueprint(routes)


def check_password(name: str, password: str) -> accounts.Account:
    """Tries are limited for each address, so that someone guessing cannot lock the control room out."""
    here, address = site(), request.remote_addr
    pair = (name.casefold(), address)
    if not (here.tries_by_address.take(address) and here.tries_by_account.take(pair)):
        raise TooManyTries("Too many wrong passwords. Wait a minute, then try again.")
    if not accounts.password_is_right(here.workspace, name, password):
        # An unknown name may be a password typed into the wrong field.
        known = accounts.find(here.workspace, name)
        audit.add(here.workspace, known.name if known else "unknown name", "gave a wrong password", f"from {address}")
        raise InputError("The name or the password is wrong. An engineer can set a new password for you.")
    here.tries_by_address.give_back(address)
    here.tries_by_account.give_back(pair)
    return accounts.get(here.workspace, name)


def sign_in(account: accounts.Account) -> None:
    flask_login.login_user(SignedIn(accounts.sign_in(site().workspace, account.name), account))


@routes.route("/login", methods=["GET", "POST"])
@requires("public")
def form() -> ResponseReturnValue:
    if not login_needed():
        return redirect(_destination())
    if request.method != "POST":
        return render_template("login.html")
    request.max_content_length = LARGEST_FORM
    name = request.form.get("name", "").strip()
    try:
        account = check_password(name, request.form.get("password", ""))
    except InputError as error:
        return render_template("login.html", name=name, error=error), 429 if isinstance(error, TooManyTries) else 200
    sign_in(account)
    record("signed in", f"from {request.remote_addr}")
    return redirect(_destination(), 303)


@routes.post("/logout")
@requires("viewer")
def logout() -> ResponseReturnValue:
    if key := flask_login.current_user.get_id():
        record("signed out", f"from {request.remote_addr}")
        accounts.sign_out(site().workspace, key)
    flask_login.logout_user()
    return redirect(url_for("login.form"), 303)


def _load(key: str) -> SignedIn | None:
    account = accounts.signed_in(site().workspace, key)
    return SignedIn(key, account) if account else None


def _destination() -> str:
    """The page that was asked for, if it is on this server. Browsers read // and /\\ as the start of another's name."""
    path = request.args.get("next", "")
    return path if re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", path) else "/"
