"""A model's versions: back-test one against the one in use, deploy it, and roll back."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import Input, State, dcc, html

from fdd_core.errors import InputError
from fdd_core.live import units
from fdd_core.workbench.store import lab, tasks
from fdd_core.workbench.store.sources import DatasetSource, UnitSource
from fdd_core.workspace import jobs, models
from fdd_web.access import callback, record, user_name
from fdd_web.context import current_workspace, href, navigate, notify, refresh, whole_number
from fdd_web.job_progress import job_of, job_progress
from fdd_web.widgets import button, local_time, panel, status
from fdd_web.workbench import frame
from fdd_web.workbench.backtest_result import backtest_result
from fdd_web.workbench.frame import QUALITY, VERSIONS, Place, labelled
from fdd_web.workbench.listing import LINK, listing

dash.register_page(__name__, path=VERSIONS, name="Versions")


def layout(
    model: str | None = None,
    source: str | None = None,
    old: str | None = None,
    recipe: str | None = None,
    job: str | None = None,
) -> list[Any]:
    place, test = Place.of(model, source), job_of(tasks.BACKTEST, job)
    everything = models.records(current_workspace())
    versions = [it for it in everything if it.name == place.record.name]
    unit = place.source.unit if isinstance(place.source, UnitSource) else None
    if unit:
        ours = (name for name, model_id in unit.models.items() if model_id in [it.id for it in versions])
        recipe = recipe if recipe in unit.models else next(ours, next(iter(unit.models)))
    at_hand = place.source.record.tags if isinstance(place.source, DatasetSource) else None
    others = [
        it
        for it in everything
        if it.id != place.record.id
        and (it in versions or (it.suits(at_hand) if at_hand else set(it.tags) & set(place.record.tags)))
    ]
    usual = [unit and unit.models[recipe or ""], place.record.parent_id, *(it.id for it in versions + others)]
    old_id = whole_number(old) if old else next((it for it in usual if it and it != place.record.id), None)
    tested = test is not None and test.state == "done"
    return [
        *frame.head(place, VERSIONS),
        _live(place, unit, recipe or "", tested) if unit else _not_live(place),
        _test_form(place, others, old_id, tested),
        backtest_result(test) if test and tested else job_progress(test.id) if test else None,
        html.Div([_versions(place, versions), _deployments(unit) if unit else None], className="side-by-side top"),
        dcc.Store(id="versions-recipe", data=recipe if unit else None),
    ]


def _not_live(place: Place) -> html.P:
    add: list[Any] = [
        "To deploy a version or roll back, choose a live unit at the right of the tabs, or ",
        dcc.Link("add a unit", href("/units/new", model=place.record.id)),
        ".",
    ]
    return html.P(add, className="quiet")


def _live(place: Place, unit: units.Unit, recipe: str, tested: bool) -> html.Div:
    workspace = current_workspace()
    latest, *earlier = (it for it in units.deployments(workspace, unit.id) if it["recipe"] == recipe)
    live, is_live = models.get(workspace, latest["model_id"]), latest["model_id"] == place.record.id
    said = (
        f"{unit.name} runs {live.label}"
        if latest["effective_at"]
        else f"{unit.name} takes {live.label} from its next batch"
    )
    parts: list[Any] = [
        status("Deployed" if is_live else "Not deployed", "normal" if is_live else "unknown"),
        html.Span(said + (f" for recipe {recipe}." if recipe else "."), className="words"),
        *(
            dcc.Link(name or "Other recipes", place.link(VERSIONS, recipe=name))
            for name in unit.models
            if name != recipe
        ),
    ]
    if earlier and earlier[0]["model_id"]:
        before = models.get(workspace, earlier[0]["model_id"]).label
        parts.append(button(f"Roll back to {before}", "versions-roll-back", "engineer", "arrow-counterclockwise"))
    if not is_live:
        parts.append(button(f"Deploy {place.record.label}", "versions-deploy", "engineer", "broadcast", primary=tested))
    loses = lab.outlook(workspace, models.load(workspace, live.id)) and not lab.outlook(workspace, place.model)
    warning = [
        f"{live.label} predicts end quality and this version does not yet. ",
        dcc.Link("Learn it", place.link(QUALITY)),
    ]
    line = html.Div(parts, className="panel actions", id="versions-live")
    return html.Div([line, dbc.Alert(warning, color="warning", className="py-2") if loses else None])


def _test_form(place: Place, others: list[models.ModelRecord], old: int | None, tested: bool) -> html.Section:
    if not others:
        advice: list[Any] = [
            "There is no other version to compare with. ",
            dcc.Link("Review the model", place.link(frame.REVIEW)),
            " and refit it.",
        ]
        return panel("Back-test", html.P(advice, className="quiet mb-0"))
    options: Any = [{"label": f"{it.name} v{it.version}", "value": it.id} for it in others]
    form = [
        html.Span("Which alarms would this version gain and lose, against"),
        html.Div(
            labelled("Version", dcc.Dropdown(options, old, id="versions-old", clearable=False)), className="choice"
        ),
        button("Run the back-test", "versions-test", "engineer", primary=not tested),
    ]
    return panel(None, html.Div(form, className="actions"))


def _versions(place: Place, versions: list[models.ModelRecord]) -> html.Section:
    workspace = current_workspace()
    rows = [
        {
            "Version": f"{it.name} v{it.version}" + " (this one)" * (it == place.record),
            "Fitted": local_time(it.created),
            "False alarms to expect (%)": None if it.false_alarm_rate is None else round(100 * it.false_alarm_rate, 1),
            "Live on": ", ".join(unit.name for unit in units.using(workspace, it.id)) or None,
            LINK: place.link(VERSIONS, model=it.id),
        }
        for it in versions
    ]
    return listing("Versions", "versions", rows)


def _deployments(unit: units.Unit) -> html.Section:
    labels = {it.id: it.label for it in models.records(current_workspace())}
    rows = [
        {
            "Model": labels.get(it["model_id"], "Withdrawn"),
            "Recipe": it["recipe"] or None,
            "Deployed": local_time(it["deployed_at"]),
            "By": it["deployed_by"],
            "Note": it["note"] or None,
        }
        for it in units.deployments(current_workspace(), unit.id)
    ]
    return listing(f"Deployments on {unit.name}", "deployments", rows)


_WHERE = State("versions-recipe", "data"), State("workbench-place", "data")


@callback(
    Input("versions-test", "n_clicks"),
    State("versions-old", "value"),
    *_WHERE,
    prevent_initial_call=True,
    role="engineer",
)
def _test(clicks: int | None, old: int | None, recipe: str | None, query: dict[str, Any]) -> None:
    if clicks:
        if old is None:
            raise InputError("Choose the version to compare with.")
        place = Place.of(**query)
        arguments = {"old": old, "new": place.record.id, "source": place.source.key, "recipe": recipe}
        job = jobs.start(
            current_workspace(), tasks.BACKTEST, f"Back-testing on {place.source.name}", tasks.run_backtest, **arguments
        )
        navigate(href(VERSIONS, **query, old=old, recipe=recipe or None, job=job))


@callback(Input("versions-deploy", "n_clicks"), *_WHERE, prevent_initial_call=True, role="engineer")
def _deploy(clicks: int | None, recipe: str, query: dict[str, Any]) -> None:
    if clicks:
        place = Place.of(**query)
        units.deploy(current_workspace(), _unit_id(place), place.record.id, user_name(), recipe)
        _changed("deployed model", place, place.record)


@callback(Input("versions-roll-back", "n_clicks"), *_WHERE, prevent_initial_call=True, role="engineer")
def _roll_back(clicks: int | None, recipe: str, query: dict[str, Any]) -> None:
    if clicks:
        place = Place.of(**query)
        model_id = units.roll_back(current_workspace(), _unit_id(place), user_name(), recipe)
        _changed("rolled back to model", place, models.get(current_workspace(), model_id or 0))


def _unit_id(place: Place) -> int:
    if not isinstance(place.source, UnitSource):
        raise InputError("Models are deployed on units. Choose a unit first.")
    return place.source.id


def _changed(action: str, place: Place, model: models.ModelRecord) -> None:
    record(action, f"{model.label} on {place.source.name}")
    notify(f"{model.label} takes over " + ("from the next batch." if place.model.is_batch else "from the next sample."))
    refresh()
