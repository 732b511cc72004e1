"""The Settings tab for how long live data is kept."""

import shutil
from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, State, html

from fdd_core.live import retention
from fdd_core.methods.options import Option
from fdd_web.access import callback, record
from fdd_web.context import current_workspace, notify
from fdd_web.widgets import field, panel

_DAYS = Option("days", "Days", int, None, "", low=1, high=100_000)
_FIELDS = {
    "samples": ("Days to keep the units' samples", "Finished batches go after that. Data sets made of them stay."),
    "alarms": ("Days to keep closed alarms", "With their comments. An open alarm is never deleted."),
}


def layout() -> Any:
    workspace = current_workspace()
    days = retention.days_kept(workspace)
    fields = [
        field(label, dbc.Input(id=f"keep-{kind}", value=str(days[kind] or ""), placeholder="For ever"), hint)
        for kind, (label, hint) in _FIELDS.items()
    ]
    free = shutil.disk_usage(workspace.path).free / 1e9
    advice = html.P(
        f"The disk has {free:,.1f} GB free. Deleting cannot be undone: run fdd backup first.", className="quiet"
    )
    return dbc.Row(dbc.Col(panel("Retention", advice, *fields, dbc.Button("Save", id="keep-save")), lg=5))


@callback(
    Input("keep-save", "n_clicks"),
    *(State(f"keep-{kind}", "value") for kind in _FIELDS),
    prevent_initial_call=True,
    role="engineer",
)
def _save(clicks: int | None, *typed: str) -> None:
    if clicks:
        samples, alarms = (_DAYS.check(days) if days else None for days in typed)
        retention.keep_for(current_workspace(), samples, alarms)
        record("set retention", f"days for samples: {samples or 'no limit'}, for alarms: {alarms or 'no limit'}")
        notify("Saved.")
