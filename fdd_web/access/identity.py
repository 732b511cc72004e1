"""The person behind the request being served."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from flask import current_app, has_request_context, request
from flask_login import UserMixin, current_user

from fdd_core.live.allowance import Allowance
from fdd_core.workspace.workspace import Workspace
from fdd_web.access import accounts, audit
from fdd_web.access.accounts import Account
from fdd_web.access.rules import ROLES, Role

LOCAL_USER = Account("local user", "engineer")  # no account can have this name, for its space


@dataclass
class Site:
    """What the gate knows of one server."""

    workspace: Workspace
    on_network: bool = False  # it listens beyond loopback, or a proxy does for it
    names: set[str] = field(default_factory=set)  # by which browsers may ask for it, besides loopback's
    tries_by_account: Allowance = field(default_factory=lambda: Allowance(burst=5, per_second=1 / 60))
    tries_by_address: Allowance = field(default_factory=lambda: Allowance(burst=30, per_second=1 / 10))


class SignedIn(UserMixin):
    def __init__(self, key: str, account: Account) -> None:
        self.id, self.account = key, account


def site() -> Site:
    return current_app.extensions["access"]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def asked_host() -> str:
    try:
        return urlsplit(f"//{request.host}").hostname or ""
    except ValueError:
        return ""


def is_local() -> bool:
    """Whether the request began on this machine, as far as can be told: a proxy need not say that it is one."""
    return is_loopback(request.remote_addr or "") and is_loopback(asked_host())


def login_needed() -> bool:
    # Removing the last account must not open up a server that the network can reach.
    return site().on_network or not is_local() or accounts.exist(site().workspace)


def signed_in_account() -> Account | None:
    return current_user.account if has_request_context() and current_user.is_authenticated else None


def user() -> Account | None:
    return signed_in_account() or (None if login_needed() else LOCAL_USER)


def user_name() -> str:
    account = user()
    return account.name if account else "nobody"


def allowed(role: Role) -> bool:
    """Whether this user has at least `role`, so that a screen can disable what the server would refuse."""
    if not has_request_context():
        return False  # Dash builds the layout once at start-up, for nobody
    account = user()
    return account is not None and ROLES.index(account.role) >= ROLES.index(role)


def record(action: str, subject: str) -> None:
    """Add to the audit trail, as in record("deleted data set", name)."""
    audit.add(site().workspace, user_name(), action, subject)
