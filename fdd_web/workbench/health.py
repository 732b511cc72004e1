"""A model's health on the screen, with the offer of a refit when the plant has drifted."""

from collections.abc import Sequence
from typing import Any

import dash_bootstrap_components as dbc
from dash import Input, State, dcc, html

from fdd_core.workbench.runs import Scored
from fdd_core.workbench.store import lab, notes, tasks
from fdd_core.workbench.store.sources import UnitSource
from fdd_core.workbench.store.standing import health_of, recent_good
from fdd_web.access import callback, record
from fdd_web.context import current_workspace, href, navigate
from fdd_web.widgets import button, status
from fdd_web.workbench.frame import BATCHES, Place

STATES = {"unknown": ("Health unknown", "unknown"), "sound": ("Healthy", "normal"), "drifted": ("Drifted", "warning")}


def health_line(place: Place, batches: Sequence[Scored]) -> html.Div:
    health = health_of(place.source, place.record.id, batches)
    parts: list[Any] = [status(*STATES[health.state]), html.Span(health.sentence, className="words")]
    if health.state == "drifted":
        count = len(recent_good(place.source, place.record.id, batches))
        hint = "Makes a new version to back-test. Nothing goes live until you deploy it."
        parts.append(
            button(f"Refit on the last {count} good batches", "refit-recent", "engineer", primary=True, title=hint)
        )
    return html.Div(parts, className="panel actions", id="model-health")


def drift_notice(unit_id: int) -> list[dbc.Alert]:
    """For a unit's own page."""
    source = UnitSource(current_workspace(), unit_id)
    if not (notes.judgements(source.workspace, source.key) or lab.results(source.workspace, source.key)):
        return []
    batches = source.batches(source.unit.model_id)
    found = {model_id: health_of(source, model_id, batches) for model_id in source.unit.models.values()}
    return [
        dbc.Alert(
            [
                health.sentence,
                " ",
                dcc.Link("See the batches, and refit", href(BATCHES, model=model_id, source=source.key)),
            ],
            color="warning",
            className="py-2",
        )
        for model_id, health in found.items()
        if health.state == "drifted"
    ]


@callback(
    Input("refit-recent", "n_clicks"), State("workbench-place", "data"), prevent_initial_call=True, role="engineer"
)
def _refit(clicks: int | None, query: dict[str, Any]) -> None:
    if clicks:
        place = Place.of(**query)
        batches = recent_good(place.source, place.record.id, place.source.batches(place.record.id) or [])
        job = tasks.start_refit(current_workspace(), place.record.id, place.source.key, {"batches": batches})
        record("refitted model", f"{place.record.label} on {len(batches)} good batches of {place.source.name}")
        navigate(place.link(BATCHES, job=job))
