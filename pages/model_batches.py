"""Batch history: every batch of a data set or unit, and whether the model still fits them."""

from typing import Any

import dash
from dash import Input, State, ctx, html

from fdd_core.workbench.runs import Scored
from fdd_core.workbench.store import lessons, notes, tasks
from fdd_core.workbench.store.standing import Standing
from fdd_core.workspace import models
from fdd_web import charts
from fdd_web.access import callback, record, user_name
from fdd_web.context import current_workspace, navigate, refresh
from fdd_web.job_progress import job_of, job_progress
from fdd_web.training import odd_batches
from fdd_web.widgets import button, empty_state, link_button, panel
from fdd_web.workbench import batch_figures, frame, words
from fdd_web.workbench.frame import BATCH, BATCHES, VERSIONS, Place
from fdd_web.workbench.health import health_line
from fdd_web.workbench.listing import LINK, grid_id, listing

dash.register_page(__name__, path=BATCHES, name="Batches")


def layout(model: str | None = None, source: str | None = None, job: str | None = None) -> list[Any]:
    place, refit = Place.of(model, source), job_of(tasks.REFIT, job)
    parts = frame.head(place, BATCHES)
    if refit:
        parts.append(job_progress(refit.id, then=f"{VERSIONS}?model={{result}}&source={place.source.key}"))
    if (batches := place.source.batches(place.record.id)) is None:
        return [*parts, frame.surveying(place)]
    if not batches:
        advice = f"{place.source.name} has not finished a batch yet. Each one will be listed here when it ends."
        return [*parts, empty_state("No batches yet", advice, link_button("See the plant", "/"))]
    tools = [
        button("Accept as good", "batches-accept", "operator", "check-lg", size="sm"),
        button("Reject", "batches-reject", "operator", "x-lg", size="sm"),
    ]
    judged = place.model.is_batch
    return [
        *parts,
        health_line(place, batches) if judged else None,
        _trend(batches) if judged else None,
        listing(f"{len(batches):,} batches", "batches", _rows(place, batches), *tools, ticks=True),
    ]


def _trend(batches: list[Scored]) -> html.Section:
    names, keys, trained = [it.name for it in batches], [it.key for it in batches], [it.trained for it in batches]
    figure = batch_figures.severity_by_batch(names, [it.severity for it in batches], keys, trained)
    note = html.Span("Click a point to open its batch" + " · grey: used for training" * any(trained), className="quiet")
    return panel("Severity, batch by batch", charts.graph(figure, 160, id="batches-trend"), tools=note)


def _rows(place: Place, batches: list[Scored]) -> list[dict[str, Any]]:
    standing, labels = (
        Standing.of(place.source, place.record.id),
        {it.id: it.label for it in models.records(current_workspace())},
    )
    causes = {lesson.batch: lesson.cause for lesson in lessons.of_source(current_workspace(), place.source.key)}
    odd = odd_batches(place.model.summary)
    several = len({batch.model_id for batch in batches} | {place.record.id}) > 1
    return [
        words.batch_row(batch)
        | {
            "Cause": causes.get(batch.key),
            "Standing": (standing.of_batch(batch.key) or _training(batch, odd)).capitalize(),
            "Model": labels[batch.model_id] if several and batch.model_id else None,
            LINK: place.link(BATCH, model=batch.model_id, batch=batch.key),
            "_key": batch.key,
        }
        | {f"{quality} (lab)": values.get(batch.key) for quality, values in standing.results.items()}
        for batch in reversed(batches)
    ]


def _training(batch: Scored, odd: list[str]) -> str:
    return "" if not batch.trained else "trained on, but odd" if batch.name in odd else "trained on"


@callback(
    Input("batches-trend", "clickData"), State("workbench-place", "data"), prevent_initial_call=True, role="viewer"
)
def _open(click: dict[str, Any] | None, query: dict[str, Any]) -> None:
    if click:
        place, key = Place.of(**query), click["points"][0]["customdata"]
        judge = {batch.key: batch.model_id for batch in place.source.batches(place.record.id) or []}
        navigate(place.link(BATCH, model=judge.get(key, place.record.id), batch=key))


@callback(
    Input("batches-accept", "n_clicks"),
    Input("batches-reject", "n_clicks"),
    State(grid_id("batches"), "selectedRows"),
    State("workbench-place", "data"),
    prevent_initial_call=True,
    role="operator",
)
def _judge(accept: int | None, reject: int | None, rows: list[dict[str, Any]] | None, query: dict[str, Any]) -> None:
    if accept or reject:
        source, batches = Place.of(**query).source, [row["_key"] for row in rows or []]
        judgement = notes.ACCEPTED if ctx.triggered_id == "batches-accept" else notes.REJECTED
        notes.add(current_workspace(), source.key, batches, user_name(), judgement)
        record(f"{judgement} batches", f"{source.name}: {', '.join(batches)}")
        refresh()
