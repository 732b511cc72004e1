"""What all workbench screens share: the model and the source that they are about, and the tabs between them."""

import json
from dataclasses import dataclass
from typing import Any, Self

import dash_bootstrap_components as dbc
from dash import Input, State, dcc, html

from fdd_core.errors import InputError
from fdd_core.model.model import Model
from fdd_core.workbench.runs import rows_named
from fdd_core.workbench.store import surveys
from fdd_core.workbench.store.sources import DatasetSource, Source, UnitSource, open_source, sources_for
from fdd_core.workspace import jobs, models
from fdd_web import charts
from fdd_web.access import callback
from fdd_web.context import current_workspace, href, navigate, refresh, whole_number
from fdd_web.job_progress import job_progress
from fdd_web.monitor.stored import parts_of
from fdd_web.widgets import aria, button, link_button, page_header, tab_bar

REVIEW, BATCHES, BATCH, QUALITY, VERSIONS = (
    f"/models/{name}" for name in ("review", "batches", "batch", "quality", "versions")
)
TABS = {
    "/models/summary": "Summary",
    REVIEW: "Review",
    BATCHES: "Batches",
    QUALITY: "End quality",
    VERSIONS: "Versions",
}
SURVEY = "survey"


@dataclass(frozen=True)
class Place:
    """A model, and the batches at which it is looked."""

    record: models.ModelRecord
    source: Source

    @classmethod
    def of(cls, model: Any, source: str | None) -> Self:
        """Without a model, the unit's; without a source, the first that suits the model."""
        workspace = current_workspace()
        opened = open_source(workspace, source) if source else None
        live = opened.unit.model_id if isinstance(opened, UnitSource) else None
        record = models.get(workspace, whole_number(model or live))
        if opened is None:
            if not (suitable := sources_for(workspace, record)):
                raise InputError(f"No data set or unit has the tags of {record.label}. Import its batches under Data.")
            opened = open_source(workspace, next(iter(suitable)))
        return cls(record, opened)

    @property
    def model(self) -> Model:
        return models.load(self.source.workspace, self.record.id)

    @property
    def query(self) -> dict[str, Any]:
        return {"model": self.record.id, "source": self.source.key}

    def link(self, path: str, **more: Any) -> str:
        return href(path, **self.query | more)

    def name_of(self, batch: str) -> str:
        is_stretch = isinstance(self.source, DatasetSource) and not self.source.record.batch_count
        return rows_named(batch) if is_stretch else batch

    def monitor_link(self, batch: str, row: int | None = None) -> str:
        if isinstance(self.source, UnitSource):
            return href("/unit", id=self.source.id, run=self.source.run(batch)["id"], row=row)
        where = {"model": self.record.id, "data": self.source.id}
        if isinstance(self.source, DatasetSource) and not self.source.record.batch_count:
            first, parts = int(batch.partition(":")[0]), parts_of(self.source.record)
            part, within = divmod(first + (row or 0), len(parts[0]))
            return href("/monitor", **where, part=part, row=None if row is None else within)
        return href("/monitor", **where, batch=batch, row=row)


def tabs(model_id: int, path: str, source: str | None = None, tools: Any = None) -> html.Div:
    """Between a model's screens. Those that look at a source keep it."""
    summary = models.summary(current_workspace(), model_id)
    links = [
        dbc.NavLink(
            words,
            href=href(to, model=model_id, source=source if to in (BATCHES, QUALITY, VERSIONS) else None),
            active=to == path,
        )
        for to, words in TABS.items()
        if summary["kind"] == "batch" or to not in (BATCHES, QUALITY)
    ]
    return tab_bar(links, tools)


def head(place: Place, path: str, *actions: Any) -> list[Any]:
    """The title, the tabs and the choice of source."""
    names = sources_for(current_workspace(), place.record)
    names.setdefault(place.source.key, place.source.name)
    options: Any = [{"label": name, "value": key} for key, name in names.items()]
    choice = [
        html.Label(
            "Batches of" if place.model.is_batch else "History of", htmlFor="workbench-source", className="quiet"
        ),
        html.Div(dcc.Dropdown(options, place.source.key, id="workbench-source", clearable=False), className="choice"),
    ]
    return [
        page_header(place.record.label, *actions, back=("Models", "/models")),
        tabs(place.record.id, path, place.source.key, html.Div(choice, className="actions")),
        dcc.Store(id="workbench-place", data=place.query),
        dcc.Store(id="workbench-path", data=path),
    ]


def report_button(address: str, **props: Any) -> dbc.Button:
    return link_button("Report", address, "printer", external_link=True, target="_blank", **props)


def model_report_button(model_id: int) -> dbc.Button:
    return report_button(href("/reports/model", model=model_id))


def labelled(words: str, control: Any) -> html.Div:
    """For a control whose placeholder says it all."""
    return html.Div(control, role="group", className="flex-grow-1", **aria(label=words))


def captioned(caption: str, figure: dict[str, Any]) -> html.Figure:
    """A small chart, for a Div of class "chart-grid"."""
    return html.Figure([html.Figcaption(caption), charts.graph(figure, 170)])


def surveying(place: Place) -> html.Div:
    """Scores a large data set as a job, once however many browsers ask, and builds the page anew when it is done."""
    workspace = current_workspace()
    arguments = json.dumps({"model_id": place.record.id, "dataset_id": place.source.id})
    query = "SELECT id, state FROM jobs WHERE kind = ? AND arguments = ? ORDER BY id DESC LIMIT 1"
    job_id, state = next(iter(workspace.query(query, (SURVEY, arguments))), (0, "done"))
    if state == "done":
        job_id, state = _survey(place), "running"
    again = None if state == "running" else button("Try again", "survey-again", "viewer")
    return html.Div([job_progress(job_id), again, dcc.Store(id="survey-place", data=place.query)])


def _survey(place: Place) -> int:
    title, ids = f"Scoring {place.source.name}", {"model_id": place.record.id, "dataset_id": place.source.id}
    return jobs.start(current_workspace(), SURVEY, title, surveys.make_as_job, **ids)


@callback(Input("survey-again", "n_clicks"), State("survey-place", "data"), prevent_initial_call=True, role="viewer")
def _survey_again(clicks: int | None, query: dict[str, Any]) -> None:
    if clicks:
        _survey(Place.of(**query))
        refresh()


@callback(
    Input("workbench-source", "value"),
    State("workbench-place", "data"),
    State("workbench-path", "data"),
    prevent_initial_call=True,
    role="viewer",
)
def _choose_source(source: str, query: dict[str, Any], path: str) -> None:
    if source != query["source"] and path in TABS:
        navigate(href(path, **query | {"source": source}))
