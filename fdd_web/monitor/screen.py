"""The monitor as a component of any page. assets/monitor*.js brings it to life, with what routes.py answers."""

from typing import Any

import dash
from dash import ClientsideFunction, Input, Output, dcc, html
from flask import render_template

from fdd_web.charts import CONFIG
from fdd_web.context import href


def monitor(kind: str, **query: Any) -> html.Div:
    """Charts, alarms and diagnosis of the feed of that kind, which is given `query`. One to a page.

    It keeps `row`, `view`, `tag`, `trace`, `from` and `to` in the address, so a link with `row` opens that diagnosis.
    The store "monitor-selection" holds the row that is diagnosed, with the run's `pin`, for callbacks to follow.
    """
    setup = {
        "source": href(f"/feeds/{kind}", **query),
        "html": render_template("monitor/screen.html"),
        "config": CONFIG,
    }
    return html.Div(
        [html.Div(id="monitor"), dcc.Store(id="monitor-setup", data=setup), dcc.Store(id="monitor-selection")]
    )


dash.clientside_callback(
    ClientsideFunction("monitor", "mount"), Output("monitor-selection", "data"), Input("monitor-setup", "data")
)
