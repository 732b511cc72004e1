"""One unit, live: its state, the monitor's charts and diagnosis, and its finished batches."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import ALL, Input, State, dcc, html

from fdd_core.evaluation.kneader import FAULTS
from fdd_core.live import history, units
from fdd_core.live.sources import simulator
from fdd_core.workspace import models
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, href, navigate, notify, refresh, whole_number
from fdd_web.live.feed import UnitFeed
from fdd_web.live.routes import kept_fresh
from fdd_web.monitor import monitor
from fdd_web.settings.parts import pressed
from fdd_web.widgets import button, icon, link_button
from fdd_web.workbench.frame import BATCHES, VERSIONS
from fdd_web.workbench.health import drift_notice
from fdd_web.workbench.in_monitor import run_links

dash.register_page(__name__, path="/unit", name="Unit")

LISTED_RUNS = 300
LIVE = 0  # in the list of runs


def layout(id: str | None = None, run: str | None = None) -> list[Any]:
    unit = units.get(current_workspace(), whole_number(id))
    shown = whole_number(run) if run else LIVE
    picker = dcc.Dropdown(_runs(unit.id, shown), shown, id="unit-run", clearable=False)
    head = [
        html.H1(unit.name),
        html.Label("Batch", htmlFor="unit-run", className="visually-hidden"),
        html.Div(picker, className="pick"),
        link_button("Back to live", href("/unit", id=unit.id), "broadcast", primary=True) if shown else None,
        *(run_links(shown) if shown else []),
        html.Div(_actions(unit), className="actions"),
    ]
    return [
        html.Div(head, className="unit-head"),
        kept_fresh(f"/live/units/{unit.id}", className="unit-strip"),
        *drift_notice(unit.id),
        monitor(UnitFeed.kind, id=unit.id, run=shown or None),
        _sensors(unit),
        dcc.Store(id="unit-id", data=unit.id),
        dcc.Interval(id="unit-tick", interval=5000),
    ]


def _runs(unit_id: int, shown: int | None) -> Any:
    labels = {LIVE: "Live"}
    for run in history.finished(current_workspace(), unit_id, LISTED_RUNS):
        alarms = f"{run['alarms']} alarm{'s' * (run['alarms'] > 1)}" if run["alarms"] else None
        labels[run["id"]] = " · ".join(filter(None, [run["name"], run["verdict"], alarms]))
    if shown and shown not in labels:
        labels[shown] = history.get(current_workspace(), shown)["name"]
    return [{"label": label, "value": run_id} for run_id, label in labels.items()]


def _actions(unit: units.Unit) -> list[Any]:
    def item(words: str, role: Any, **props: Any) -> dbc.DropdownMenuItem:
        return dbc.DropdownMenuItem(words, disabled=not allowed(role), **props)

    faults = {name: fault.title for name, fault in FAULTS.items()} | {"none": "End the fault"}
    buttons = [item(title, "operator", id={"type": "unit-fault", "key": name}) for name, title in faults.items()]
    place = {"model": unit.model_id, "source": f"unit:{unit.id}"}
    more = [
        item("Batch history", "viewer", href=href(BATCHES, **place)),
        item("Train on the finished batches", "engineer", id="unit-train"),
        item("Model versions", "viewer", href=href(VERSIONS, **place)),
        item("Pause monitoring" if unit.enabled else "Resume monitoring", "engineer", id="unit-pause"),
        item("Set-up", "engineer", href=href("/unit/setup", id=unit.id)),
    ]
    fault_menu = dbc.DropdownMenu(buttons, label=[icon("lightning-charge"), "Start a fault"], align_end=True)
    return [
        fault_menu if unit.source == simulator.SimulatorSource.name else None,
        button("Sensors", "unit-sensors", "operator", "wrench"),
        dbc.DropdownMenu(more, label="More", color="secondary", toggleClassName="plain-menu", align_end=True),
    ]


def _sensors(unit: units.Unit) -> dbc.Modal:
    tags = dict.fromkeys(tag for it in unit.models.values() for tag in models.get(current_workspace(), it).tags)
    advice = "Tick a broken sensor. From the next sample it counts as a gap and raises nothing; no refit is needed."
    body = [html.P(advice), dbc.Checklist(list(tags), unit.settings.out_of_service, id="unit-out")]
    parts = [
        dbc.ModalHeader("Sensors out of service"),
        dbc.ModalBody(body),
        dbc.ModalFooter(button("Apply", "unit-out-apply", "operator", primary=True)),
    ]
    return dbc.Modal(parts, id="unit-sensors-box", scrollable=True)


_UNIT = State("unit-id", "data")


@callback(Input("unit-run", "value"), _UNIT, prevent_initial_call=True, role="viewer")
def _choose(run: int | None, unit_id: int) -> None:
    navigate(href("/unit", id=unit_id, run=run or None))


@callback(
    Input("unit-tick", "n_intervals"), State("unit-run", "value"), _UNIT, prevent_initial_call=True, role="viewer"
)
def _list_runs(_ticks: int, shown: int | None, unit_id: int) -> None:
    dash.set_props("unit-run", {"options": _runs(unit_id, shown)})


@callback(Input({"type": "unit-fault", "key": ALL}, "n_clicks"), _UNIT, prevent_initial_call=True, role="operator")
def _start_fault(_clicks: list[int], unit_id: int) -> None:
    fault = pressed()
    simulator.start_fault(current_workspace(), unit_id, None if fault == "none" else fault)
    record("simulated fault", f"{fault} on {units.get(current_workspace(), unit_id).name}")
    notify(f"{FAULTS[fault].title}, until this batch ends." if fault in FAULTS else "The fault has ended.")


@callback(Input("unit-sensors", "n_clicks"), prevent_initial_call=True, role="operator")
def _show_sensors(clicks: int | None) -> None:
    dash.set_props("unit-sensors-box", {"is_open": bool(clicks)})


@callback(
    Input("unit-out-apply", "n_clicks"), State("unit-out", "value"), _UNIT, prevent_initial_call=True, role="operator"
)
def _take_out(clicks: int | None, tags: list[str], unit_id: int) -> None:
    if clicks:
        units.set_out_of_service(current_workspace(), unit_id, tags)
        record(
            "set sensors out of service", f"{units.get(current_workspace(), unit_id).name}: {', '.join(tags) or 'none'}"
        )
        dash.set_props("unit-sensors-box", {"is_open": False})


@callback(Input("unit-pause", "n_clicks"), _UNIT, prevent_initial_call=True, role="engineer")
def _pause(clicks: int | None, unit_id: int) -> None:
    if clicks:
        unit = units.get(current_workspace(), unit_id)
        units.set_enabled(current_workspace(), unit_id, not unit.enabled)
        record("paused unit" if unit.enabled else "resumed unit", unit.name)
        refresh()


@callback(Input("unit-train", "n_clicks"), _UNIT, prevent_initial_call=True, role="engineer")
def _train(clicks: int | None, unit_id: int) -> None:
    if clicks:
        dataset_id = history.as_dataset(current_workspace(), unit_id)
        record("made data set", f"of the finished batches of {units.get(current_workspace(), unit_id).name}")
        navigate(href("/models/new", data=dataset_id))
