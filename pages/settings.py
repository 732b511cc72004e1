"""Settings: notifications, API tokens, accounts and the audit trail."""

from typing import Any

import dash
import dash_bootstrap_components as dbc

from fdd_core.errors import InputError
from fdd_web.access import allowed
from fdd_web.context import href
from fdd_web.live import storage
from fdd_web.settings import api_tokens, audit_trail, notifications, people
from fdd_web.widgets import page_header, tab_bar

dash.register_page(__name__, path="/settings", name="Settings", nav="side", order=90, icon="gear", role="engineer")

TABS = {
    "notifications": ("Notifications", notifications.layout),
    "tokens": ("API tokens", api_tokens.layout),
    "accounts": ("Accounts", people.layout),
    "storage": ("Storage", storage.layout),
    "audit": ("Audit trail", audit_trail.layout),
}


def layout(tab: str = "notifications") -> list[Any]:
    if not allowed("engineer"):
        raise InputError("Settings need the role engineer. Ask an engineer, or sign in with another account.")
    if str(tab) not in TABS:
        raise InputError("Settings has no such tab. Open Settings from the menu.")
    links = [dbc.NavLink(title, href=href("/settings", tab=key), active=key == tab) for key, (title, _) in TABS.items()]
    return [page_header("Settings"), tab_bar(links), TABS[tab][1]()]
