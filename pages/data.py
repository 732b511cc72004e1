"""The list of data sets, and where files are dropped."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import ALL, Input, State, ctx, dcc, html

from fdd_core.workspace import datasets, imports, jobs
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, href, refresh
from fdd_web.data.uploads import drop_zone
from fdd_web.data.words import dataset_address, span_of
from fdd_web.demo import demo_button
from fdd_web.job_progress import job_progress
from fdd_web.tables import column, table
from fdd_web.widgets import aria, empty_state, icon, local_time, page_header
from fdd_web.words import counted, time_span

dash.register_page(__name__, path="/data", name="Data", nav="top", order=3, icon="table")

COLUMNS = [
    column("name", "Data set", link="address", flex=3, filter=True),
    column("batches", "Batches", type="rightAligned"),
    column("tags", "Tags", number=",", maxWidth=90),
    column("rows", "Rows", number=","),
    column("period", "Every", type="rightAligned", sortable=False, maxWidth=100),
    column("span", "Time", minWidth=310),
    column("added", "Added", minWidth=160),
    column("next", "", link="fit", sortable=False, maxWidth=110),
]


def layout() -> list[Any]:
    workspace = current_workspace()
    rows = [_row(data) for data in datasets.records(workspace)]
    running = [job_progress(job.id) for job in jobs.running(workspace, imports.KIND)]
    waiting = [_waiting(*upload) for upload in imports.waiting(workspace).items()] if allowed("engineer") else []
    zone = drop_zone("Drop an export here, or many files of one batch or one tag each.", large=not rows)
    advice = "Start with a time when the plant ran well. Or look around with a simulated plant."
    listing = (
        table(rows, COLUMNS, id="dataset-list")
        if rows
        else html.Div(empty_state("There is no data yet", advice, demo_button(primary=False)), className="panel")
    )
    header = page_header("Data", lead="Exports from your historian, to learn from and to check.")
    return [header, zone, *waiting, *running, listing, _profiles()]


def _row(data: datasets.DatasetRecord) -> dict[str, Any]:
    return {
        "name": data.name,
        "address": dataset_address(data.id),
        "batches": data.batch_count or "continuous",
        "tags": len(data.tags),
        "rows": data.rows,
        "period": time_span(data.period) if data.period else "",
        "span": span_of(data),
        "added": local_time(data.created),
        "next": "Fit a model",
        "fit": href("/models/new", data=data.id),
    }


def _waiting(token: str, files: list[Any]) -> dbc.Alert:
    what = files[0].name if len(files) == 1 else counted(len(files), "file")
    link = dcc.Link("Import or discard", href=href("/data/import", upload=token))
    return dbc.Alert([f"Uploaded, but not imported yet: {what}. ", link], color="secondary")


def _profiles() -> html.Div | None:
    names = imports.profiles(current_workspace()) if allowed("engineer") else {}
    chips = [
        html.Span(
            [name, html.Button(icon("x"), id={"forget-profile": position}, **aria(label=f"Delete the profile {name}"))],
            className="mark-chip",
        )
        for position, name in enumerate(names)
    ]
    label = html.Span("Saved import profiles:", className="quiet")
    return (
        html.Div([label, *chips, dcc.Store("profile-names", data=list(names))], className="actions mt-3")
        if chips
        else None
    )


@callback(
    Input({"forget-profile": ALL}, "n_clicks"),
    State("profile-names", "data", allow_optional=True),
    prevent_initial_call=True,
    role="engineer",
)
def _forget(clicks: list[int | None], names: list[str]) -> None:
    if any(clicks):
        name = names[ctx.triggered_id["forget-profile"]]
        imports.delete_profile(current_workspace(), name)
        record("deleted profile", name)
        refresh()
