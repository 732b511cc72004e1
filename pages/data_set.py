"""One data set: its trends, tags, batches and files."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import Input, Output, State, dcc, html

from fdd_core.workspace import datasets, imports, preparation
from fdd_core.workspace.names import LONGEST_NAME
from fdd_web.access import callback, record
from fdd_web.context import current_workspace, href, navigate, refresh, whole_number
from fdd_web.data.cutting_screen import cutting_screen
from fdd_web.data.file_list import file_list, report
from fdd_web.data.tag_table import tag_table
from fdd_web.data.trends import trends
from fdd_web.data.words import dataset_address, span_of
from fdd_web.job_progress import job_of, job_progress
from fdd_web.widgets import button, delete_button, field, link_button, page_header, panel, tab_bar
from fdd_web.words import counted, time_span

dash.register_page(__name__, path="/data/set", name="Data set")

TABS = {"trends": "Trends", "tags": "Tags and health", "batches": "Batches and stretches", "files": "Files"}


def layout(data: str = "", tab: str = "", tag: str | None = None, imported: str = "", job: str | None = None) -> Any:
    stored = datasets.get(current_workspace(), whole_number(data))
    tab = tab if tab in TABS else "trends"
    links = [dbc.NavLink(name, href=dataset_address(stored.id, key), active=key == tab) for key, name in TABS.items()]
    above = [_header(stored), tab_bar(links), dcc.Store(id="dataset-id", data=stored.id)]
    if cutting := job_of(preparation.KIND, job):
        above.append(job_progress(cutting.id, then=dataset_address(stored.id)))
        if not cutting.gave_up:
            return above
    if tab == "tags":
        return [*above, _just_imported(stored) if imported else None, tag_table(stored)]
    return above + (
        trends(stored, tag) if tab == "trends" else (cutting_screen if tab == "batches" else file_list)(stored)
    )


def _header(data: datasets.DatasetRecord) -> html.Div:
    facts = [counted(data.batch_count, "batch", "batches") if data.batch_count else "Continuous"]
    facts += [counted(len(data.tags), "tag"), counted(data.rows, "row"), span_of(data)]
    facts += [f"every {time_span(data.period)}"] if data.period else []
    name = field("Name", dbc.Input(value=data.name, id="dataset-name", maxLength=LONGEST_NAME, autoFocus=True))
    rename = [dbc.ModalHeader("Rename"), dbc.ModalBody(name), dbc.ModalFooter(dbc.Button("Save", id="dataset-save"))]
    warning = f"Delete {data.name} and its original files? This cannot be undone. Models fitted on it stay."
    return page_header(
        data.name,
        delete_button("dataset-delete", warning),
        button("Rename", "dataset-rename", "engineer", "pencil"),
        dbc.Modal(rename, id="dataset-renaming"),
        link_button("Fit a model", href("/models/new", data=data.id), "box", primary=True),
        lead=" · ".join(filter(None, facts)),
        back=("Data", "/data"),
    )


def _just_imported(data: datasets.DatasetRecord) -> html.Section | None:
    history = imports.history(current_workspace(), data.id)
    cutting = dcc.Link("cut it into batches, or mark its normal stretches", href=dataset_address(data.id, "batches"))
    fit = dcc.Link("fit a model", href=href("/models/new", data=data.id))
    advice: list[Any] = (
        ["Next: ", fit, " on the good batches."] if data.batch_count else ["Next: ", cutting, "; then ", fit, "."]
    )
    return panel("Imported", report(history[-1]), html.Div(advice)) if history else None


@callback(
    Output("dataset-renaming", "is_open"),
    Input("dataset-rename", "n_clicks"),
    prevent_initial_call=True,
    role="engineer",
)
def _ask_for_name(_clicks: int) -> bool:
    return True


@callback(
    Output("dataset-renaming", "is_open", allow_duplicate=True),
    Input("dataset-save", "n_clicks"),
    Input("dataset-name", "n_submit"),
    State("dataset-name", "value"),
    State("dataset-id", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _rename(_clicks: int, _submits: int, name: str | None, dataset_id: int) -> bool:
    datasets.rename(current_workspace(), dataset_id, name or "")
    record("renamed data set", name or "")
    refresh()
    return False


@callback(
    Input("dataset-delete", "submit_n_clicks"), State("dataset-id", "data"), prevent_initial_call=True, role="engineer"
)
def _delete(confirmed: int | None, dataset_id: int) -> None:
    if confirmed:
        name = datasets.get(current_workspace(), dataset_id).name
        datasets.delete(current_workspace(), dataset_id)
        record("deleted data set", name)
        navigate("/data", replace=True)
