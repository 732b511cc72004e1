"""The list of alarms with its filters, the alarm rate, the worst offenders and the export."""

import time
from typing import Any

import dash_bootstrap_components as dbc
import pandas as pd
from dash import Input, Output, State, dcc, html, set_props
from dash.exceptions import PreventUpdate

from fdd_core.errors import InputError
from fdd_core.live import alarms, journal, units
from fdd_core.live.journal import AlarmFilter, Record
from fdd_web.access import callback, record, user_name
from fdd_web.context import current_workspace, notify, refresh, whole_number
from fdd_web.live.routes import PROBLEMS, kept_fresh
from fdd_web.live.words import ALARM_STATES, KINDS, alarm_link, moment
from fdd_web.tables import column, csv_download, table
from fdd_web.widgets import button, empty_state, link_button, page_header, panel

LISTED = 500
HOUR, DAY = 3600, 86_400
FLOOD = 10  # ISA-18.2: more alarms than this in ten minutes
MOST_BARS = 120
_EXPORTED = "id unit kind priority state tag sentence batch model peak repeats acknowledged_by"
_EXPORTED_TIMES = ("raised_at", "returned_at", "acknowledged_at", "shelved_until")
_FILTERS = [f"journal-{name}" for name in ("text", "unit", "state", "priority", "days")]
_COLUMNS = [
    column("raised", "Raised", link="link", flex=0, width=175),
    column("unit", "Unit", flex=0, width=135, tooltipField="unit"),
    column("batch", "Batch", flex=0, width=90, tooltipField="batch"),
    column("priority", "Priority", flex=0, width=90),
    column("state", "State", flex=0, width=145),
    column("sentence", "What", link="link", wrapText=True, autoHeight=True, cellClass="wrapped"),
]


def journal_screen(unit_id: int | None, text: str) -> Any:
    workspace = current_workspace()
    if not workspace.query("SELECT 1 FROM alarms LIMIT 1"):
        advice = "The alarms of live units are kept here. A replay never writes to the journal."
        empty = empty_state("No alarm so far", advice, link_button("See the units", "/"), symbol="bell")
        return [kept_fresh(PROBLEMS), empty, dcc.Interval(id="journal-first", interval=2000)]
    filters = [
        dbc.Input(id="journal-text", value=text, type="search", debounce=300, placeholder="Search alarms and comments"),
        _select("unit", {"": "All units"} | {str(it): name for it, name in units.names(workspace).items()}, unit_id),
        _select("state", {"": "Any state", "open": "Open"} | ALARM_STATES),
        _select("priority", {"": "Any priority"} | {name: name.capitalize() for name in alarms.PRIORITIES}),
        _select("days", {"": "Any time", "1": "Last 24 hours", "7": "Last 7 days", "30": "Last 30 days"}),
    ]
    options = {
        "rowSelection": {"mode": "multiRow"},
        "localeText": {"noRowsToShow": "No alarm matches."},
    }
    marked = {f"alarm-{state}": f"params.data.state == '{state}'" for state in ALARM_STATES}
    grid = table(
        None,
        _COLUMNS,
        "calc(100vh - 200px)",
        options,
        id="journal-rows",
        getRowId="params.data.key",
        rowClassRules=marked,
    )
    rate = [html.Div(id="journal-rate"), html.Div(id="journal-load", className="quiet")]
    side = [panel("Alarm rate", *rate), panel("Worst offenders", html.Div(id="journal-offenders"))]
    actions = [
        html.Span(id="journal-count", className="quiet"),
        button("Acknowledge ticked", "journal-acknowledge", "operator", "check2"),
        button("Export CSV", "journal-export", "viewer", "download"),
    ]
    return [
        page_header("Alarms", *actions),
        kept_fresh(PROBLEMS),
        html.Div(filters, className="journal-filters"),
        html.Div([grid, html.Div(side)], className="journal"),
        dcc.Interval(id="journal-tick", interval=2000),
        dcc.Store(id="journal-seen", data=journal.last_event_id(workspace)),
        dcc.Download(id="journal-file"),
    ]


def _select(name: str, labels: dict[str, str], value: Any = None) -> html.Label:
    options: Any = [{"label": label, "value": key} for key, label in labels.items()]
    control = dbc.Select(options, str(value or ""), id=f"journal-{name}", placeholder=labels[""])
    return html.Label([html.Span(name.capitalize(), className="visually-hidden"), control])


def _wanted(text: str | None, unit: str, state: str, priority: str, days: str) -> AlarmFilter:
    return AlarmFilter(
        unit_id=whole_number(unit) if unit else None,
        states=journal.OPEN if state == "open" else [state] if state else (),
        priority=priority or None,
        since=time.time() - whole_number(days) * DAY if days else None,
        text=text or "",
    )


@callback(Input("journal-first", "n_intervals"), prevent_initial_call=True, role="viewer")
def _await_the_first(_ticks: int) -> None:
    if journal.last_event_id(current_workspace()):
        refresh()


@callback(
    Output("journal-seen", "data"),
    Input("journal-tick", "n_intervals"),
    State("journal-seen", "data"),
    prevent_initial_call=True,
    role="viewer",
)
def _look_for_news(_ticks: int | None, seen: int) -> int:
    if (newest := journal.last_event_id(current_workspace())) == seen:
        raise PreventUpdate
    return newest


_SHOWN = [Input("journal-seen", "data"), *(Input(name, "value") for name in _FILTERS)]


@callback(Output("journal-rows", "rowData"), Output("journal-count", "children"), *_SHOWN, role="viewer")
def _list(_seen: int, *filters: Any) -> tuple[list[Record], str]:
    workspace, wanted = current_workspace(), _wanted(*filters)
    found = journal.find_alarms(workspace, wanted, LISTED)
    count = journal.count_alarms(workspace, wanted) if len(found) == LISTED else len(found)
    rows = [
        {name: alarm[name] for name in ("unit", "batch", "priority", "state", "sentence")}
        | {"key": str(alarm["id"]), "raised": moment(alarm["raised_at"]), "link": alarm_link(alarm["id"])}
        for alarm in found
    ]
    return rows, f"The newest {LISTED} of {count:,}" if count > LISTED else f"{count} alarm{'s' * (count != 1)}"


@callback(
    Output("journal-rate", "children"),
    Output("journal-load", "children"),
    Output("journal-offenders", "children"),
    *_SHOWN,
    running=[(Output("journal-tick", "disabled"), True, False)],
    role="viewer",
)
def _measure(_seen: int, *filters: Any) -> tuple[Any, str, Any]:
    workspace, wanted = current_workspace(), _wanted(*filters)
    if not (counts := journal.alarm_counts(workspace, wanted, 600)):
        return None, "", html.Span("None.", className="quiet")
    first, last = wanted.since or min(counts), max(time.time(), max(counts) + 600)
    floods = sum(count > FLOOD for count in counts.values())
    load = (
        f"{sum(counts.values()) * HOUR / max(last - first, HOUR):,.2f} an hour on average, and at most "
        f"{max(counts.values())} in ten minutes. Floods (over {FLOOD} in ten minutes): {floods}."
    )
    worst = [
        html.Tr(
            [html.Td(f"{it['unit']}: {_subject(it)}"), html.Td(f"{it['alarms']:,}", className="text-end text-nowrap")]
        )
        for it in journal.worst_offenders(workspace, wanted, 8)
    ]
    return _rate(counts, first, last), load, dbc.Table(html.Tbody(worst), size="sm", className="mb-0")


def _rate(counts: dict[float, int], first: float, last: float) -> list[html.Div]:
    """Plain bars, since loading the chart library would hold up the list for up to a second."""
    size, per = next(
        (it for it in ((HOUR, "hour"), (DAY, "day")) if last - first < MOST_BARS * it[0]), (7 * DAY, "week")
    )
    totals = pd.Series(counts).groupby(lambda start: start // size * size).sum().to_dict()
    begin, end, most = min(first // size * size, *totals), last // size * size + size, max(totals.values())
    bars = [
        html.Div(
            title=f"{total:,} in the {per} from {moment(start)}",
            style={
                "left": f"{(start - begin) / (end - begin):.2%}",
                "width": f"{0.8 * size / (end - begin):.2%}",
                "height": f"{total / most:.1%}",
            },
        )
        for start, total in totals.items()
    ]
    ends = [html.Span(moment(it)[: 16 if size == HOUR else 10]) for it in (begin, end)]
    return [
        html.Div(f"{most:,} per {per}", className="quiet"),
        html.Div(bars, className="rate-bars"),
        html.Div(ends, className="quiet d-flex justify-content-between mb-2"),
    ]


def _subject(offender: Record) -> str:
    kind = "" if offender["kind"] == alarms.PROCESS else KINDS[offender["kind"]].lower()
    return ", ".join(filter(None, [offender["tag"], kind]))


@callback(
    Input("journal-acknowledge", "n_clicks"),
    State("journal-rows", "selectedRows"),
    prevent_initial_call=True,
    role="operator",
)
def _acknowledge(clicks: int | None, rows: list[Record] | None) -> None:
    if not clicks:
        return
    if not rows:
        raise InputError("No alarm is ticked. Tick those that you have seen.")
    with current_workspace().transaction():
        for row in rows:
            alarms.acknowledge(current_workspace(), whole_number(row["key"]), user_name())
            record("acknowledged alarm", f"{row['key']} of {row['unit']}")
    set_props("journal-seen", {"data": journal.last_event_id(current_workspace())})
    set_props("journal-rows", {"deselectAll": True})
    notify(f"Acknowledged {len(rows)}.")


@callback(
    Output("journal-file", "data"),
    Input("journal-export", "n_clicks"),
    *(State(name, "value") for name in _FILTERS),
    prevent_initial_call=True,
    role="viewer",
)
def _export(clicks: int | None, *filters: Any) -> dict[str, Any]:
    if not clicks:
        raise PreventUpdate
    workspace = current_workspace()
    comments = journal.comments(workspace)
    rows = [
        {name: alarm[name] for name in _EXPORTED.split()}
        | {name: moment(alarm[name]) for name in _EXPORTED_TIMES}
        | {"comments": comments.get(alarm["id"], "")}
        for alarm in journal.find_alarms(workspace, _wanted(*filters), limit=-1)
    ]
    return csv_download(pd.DataFrame(rows, columns=[*_EXPORTED.split(), *_EXPORTED_TIMES, "comments"]), "alarms.csv")
