"""One alarm: what was said when it was raised, what happened since, and what an operator can do about it."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, State, dcc, html, set_props

from fdd_core.live import alarms, journal
from fdd_core.live.journal import Record
from fdd_web import charts
from fdd_web.access import allowed, callback, record, user_name
from fdd_web.context import current_workspace, href, refresh, whole_number
from fdd_web.live.routes import PROBLEMS, kept_fresh
from fdd_web.live.words import KINDS, alarm_status, moment
from fdd_web.settings.parts import pressed
from fdd_web.widgets import button, link_button, page_header, panel
from fdd_web.workbench.causes import alarm_panel

BARS = 10
SHELF_HOURS = {"1": "for 1 hour", "8": "for 8 hours", "24": "for a day", "168": "for a week"}


def alarm_screen(alarm_id: int) -> list[Any]:
    workspace = current_workspace()
    alarm = journal.get_alarm(workspace, alarm_id)
    actions = []
    if workspace.query("SELECT 1 FROM runs WHERE id = ?", (alarm["run_id"],)):
        there = href("/unit", id=alarm["unit_id"], run=alarm["run_id"], row=alarm["row"])
        actions.append(link_button("Show on the charts", there, "graph-up"))
    elif workspace.query("SELECT 1 FROM units WHERE id = ?", (alarm["unit_id"],)):
        actions.append(link_button("Open the unit", href("/unit", id=alarm["unit_id"])))
    if alarm["acknowledged_at"] is None:
        actions.append(button("Acknowledge", _action("acknowledge"), "operator", "check2", primary=True))
    left = [panel(None, html.Div(_summary(alarm), id="alarm-summary")), _contributions(alarm)]
    right = [alarm_panel(alarm), panel("History", html.Div(_history(alarm_id), id="alarm-history"), *_form(alarm))]
    return [
        page_header(f"Alarm {alarm_id}: {alarm['unit']}", *actions, back=("Alarms", "/journal")),
        kept_fresh(PROBLEMS),
        html.Div([html.Div(left), html.Div(right)], className="live-columns"),
        dcc.Store(id="alarm-id", data=alarm_id),
        dcc.Interval(id="alarm-tick", interval=3000),
    ]


def _action(name: str) -> dict[str, str]:
    return {"type": "alarm-action", "key": name}


def _summary(alarm: Record) -> list[Any]:
    facts = {
        "Raised": moment(alarm["raised_at"]),
        "Returned": moment(alarm["returned_at"]) or "Not yet",
        "Kind": KINDS[alarm["kind"]],
        "Priority": alarm["priority"].capitalize(),
        "Batch": alarm["batch"],
        "Model": alarm["model"],
        "Peak severity": alarm["peak"] and f"{alarm['peak']:.1f} (the limit is 1)",
        "Came back": alarm["repeats"] and f"{alarm['repeats']} time{'s' * (alarm['repeats'] > 1)}",
        "Shelved until": moment(alarm["shelved_until"]),
    }
    listed = [part for name, fact in facts.items() if fact for part in (html.Dt(name), html.Dd(fact))]
    sentence = html.P(alarm["sentence"], className="alarm-sentence")
    return [alarm_status(alarm), sentence, html.Dl(listed, className="alarm-facts")]


def _contributions(alarm: Record) -> html.Section | None:
    if not (suspects := alarm["suspects"][:BARS][::-1]):
        return None
    high = [(suspect["deviation"] or 0) > 0 for suspect in suspects]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [suspect["contribution"] for suspect in suspects],
        "y": [f"{charts.plain(it['tag'])} {'▲' if up else '▼'}" for it, up in zip(suspects, high, strict=True)],
        "marker": {"color": [charts.HIGH if up else charts.LOW for up in high]},
        "hovertext": [f"{suspect['deviation'] or 0:+.3g} from normal" for suspect in suspects],
        "hoverinfo": "y+text",
    }
    graph = charts.graph(charts.figure([trace], yaxis={"type": "category"}), 60 + 26 * len(suspects), toolbar=False)
    return panel("Contributions when it was raised", graph, tools=html.Small("▲ high, ▼ low", className="quiet"))


def _history(alarm_id: int) -> dbc.Table:
    rows = [
        html.Tr(
            [
                html.Td(moment(it["time"])),
                html.Td(f"{it['event'].capitalize()} {it['user'] and 'by '}{it['user']}"),
                html.Td(it["text"]),
            ]
        )
        for it in journal.alarm_history(current_workspace(), alarm_id)[-100:]
    ]
    return dbc.Table(html.Tbody(rows), size="sm", className="alarm-history")


def _form(alarm: Record) -> list[Any]:
    words = dbc.Textarea(
        id="alarm-text", value="", placeholder="A comment, or the reason for shelving", disabled=not allowed("operator")
    )
    hours: Any = [{"label": label, "value": value} for value, label in SHELF_HOURS.items()]
    buttons = [
        button("Comment", _action("comment"), "operator", "chat-left-text"),
        html.Span(className="ms-auto"),
        button("Unshelve", _action("unshelve"), "operator") if alarm["state"] == "shelved" else None,
        button("Shelve", _action("shelve"), "operator", "bell-slash"),
        dbc.Select(hours, "8", id="alarm-hours", className="w-auto"),
    ]
    return [words, html.Div(buttons, className="actions mt-2")]


@callback(Input("alarm-tick", "n_intervals"), State("alarm-id", "data"), prevent_initial_call=True, role="viewer")
def _follow(_ticks: int, alarm_id: int) -> None:
    set_props("alarm-summary", {"children": _summary(journal.get_alarm(current_workspace(), alarm_id))})
    set_props("alarm-history", {"children": _history(alarm_id)})


@callback(
    Input({"type": "alarm-action", "key": ALL}, "n_clicks"),
    State("alarm-id", "data"),
    State("alarm-text", "value"),
    State("alarm-hours", "value"),
    prevent_initial_call=True,
    role="operator",
)
def _act(_clicks: list[int], alarm_id: int, text: str, hours: str) -> None:
    workspace, action, user = current_workspace(), pressed(), user_name()
    with workspace.transaction():
        if action == "shelve":
            alarms.shelve(workspace, alarm_id, user, 3600 * whole_number(hours), text)
        else:
            if action == "comment" or text:  # words typed before another button was pressed are not lost
                alarms.comment(workspace, alarm_id, user, text)
            if action != "comment":
                (alarms.acknowledge if action == "acknowledge" else alarms.unshelve)(workspace, alarm_id, user)
        done = "commented on" if action == "comment" else f"{action}d"
        record(f"{done} alarm", f"{alarm_id} of {journal.get_alarm(workspace, alarm_id)['unit']}")
    refresh()
