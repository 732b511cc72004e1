"""One model: what to expect of it, and what can be done with it."""

from typing import Any

import dash
from dash import Input, State, dcc

from fdd_core.workspace import datasets, models
from fdd_web.access import callback, record
from fdd_web.context import current_workspace, href, navigate, notify, whole_number
from fdd_web.models import summary as parts
from fdd_web.widgets import delete_button, link_button, page_header
from fdd_web.workbench.frame import model_report_button, tabs

dash.register_page(__name__, path="/models/summary", name="Model")


def layout(model: str | None = None) -> list[Any]:
    workspace = current_workspace()
    stored = models.get(workspace, whole_number(model))
    summary = models.summary(workspace, stored.id)
    data = datasets.find(workspace, stored.dataset_id)
    actions = [
        delete_button("delete-model", f"Delete {stored.label}? This cannot be undone."),
        model_report_button(stored.id),
        link_button("Download", f"/model-files/{stored.id}", "download", external_link=True, download=""),
        link_button("Refit", href("/models/new", refit=stored.id), "arrow-repeat", disabled=data is None),
        link_button("Monitor", href("/monitor", model=stored.id), "graph-up", primary=True, id="monitor-with-model"),
    ]
    return [
        page_header(stored.label, *actions, back=("Models", "/models")),
        tabs(stored.id, "/models/summary"),
        parts.headline(summary),
        parts.odd_batches(stored, summary, has_data=data is not None),
        parts.held_out_chart(summary),
        parts.facts(stored, summary, data.name if data else "Not in this workspace", data.period if data else None),
        parts.markov_test(summary),
        dcc.Store(id="summary-model", data=stored.id),
    ]


@callback(
    Input("delete-model", "submit_n_clicks"), State("summary-model", "data"), prevent_initial_call=True, role="engineer"
)
def _delete(confirmed: int | None, model_id: int) -> None:
    if confirmed:
        label = models.get(current_workspace(), model_id).label
        models.delete(current_workspace(), model_id)
        record("deleted model", label)
        notify(f"{label} was deleted.")
        navigate("/models", replace=True)
