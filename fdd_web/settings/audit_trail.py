"""Who did what."""

from datetime import datetime
from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, Output, State, dcc, html

from fdd_web.access import audit, callback
from fdd_web.context import current_workspace
from fdd_web.tables import column, csv_download, table
from fdd_web.widgets import button, empty_state, panel

SHOWN = 500
HEADERS = {"time": "Time", "who": "Who", "action": "Did", "subject": "What"}


def layout() -> html.Section:
    tools = [
        dbc.Input(id="audit-search", type="search", value="", placeholder="Search", debounce=300),
        button("CSV", "audit-export", symbol="download"),
        dcc.Download(id="audit-download"),
    ]
    found = html.Div(search(""), id="audit-entries")
    return panel("Who did what", found, tools=html.Div(tools, className="actions audit-tools"))


def _entries(text: str | None, limit: int = -1) -> list[dict[str, Any]]:
    return [
        dict(entry) | {"time": datetime.fromtimestamp(entry["time"]).astimezone().isoformat(" ", "seconds")}
        for entry in audit.entries(current_workspace(), text or "", limit)
    ]


@callback(
    Output("audit-entries", "children"), Input("audit-search", "value"), prevent_initial_call=True, role="engineer"
)
def search(text: str | None) -> Any:
    rows = _entries(text, SHOWN)
    if not rows:
        advice = "Try fewer words." if text else "Acknowledging, shelving, fitting, deploying and deleting show here."
        return empty_state("Nothing found" if text else "Nothing is recorded yet", advice, symbol="journal-text")
    columns = [column(name, header, flex=2 if name == "subject" else 1) for name, header in HEADERS.items()]
    more = f"These are the newest {SHOWN}. Search, or download them all." if len(rows) == SHOWN else None
    return [table(rows, columns), html.Div(more, className="quiet")]


@callback(
    Output("audit-download", "data"),
    Input("audit-export", "n_clicks"),
    State("audit-search", "value"),
    prevent_initial_call=True,
    role="engineer",
)
def export(_clicks: int, text: str | None) -> dict[str, Any]:
    import pandas as pd

    return csv_download(pd.DataFrame(_entries(text), columns=list(HEADERS)), "audit-trail.csv")
