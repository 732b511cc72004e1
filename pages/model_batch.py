"""One batch: its verdict, its alarms and their causes, how it differs from others, its quality and comments."""

from typing import Any

import dash
import dash_bootstrap_components as dbc
from dash import Input, State, ctx, dcc, html

from fdd_core.model.replay import Replay
from fdd_core.workbench.memory import faults_in
from fdd_core.workbench.store import lab, notes
from fdd_core.workbench.store.lessons import Episode
from fdd_core.workbench.store.standing import BAD, Standing
from fdd_web import charts
from fdd_web.access import callback, record, user_name
from fdd_web.context import current_workspace, navigate, refresh
from fdd_web.monitor.lines import Window
from fdd_web.monitor.timeline import Timeline
from fdd_web.training import training_notice
from fdd_web.widgets import button, link_button, page_header, panel, status
from fdd_web.words import batch_title
from fdd_web.workbench import batch_figures, frame, words
from fdd_web.workbench.causes import cause_and_fix
from fdd_web.workbench.differences import differences
from fdd_web.workbench.frame import BATCH, BATCHES, Place, labelled
from fdd_web.workbench.written import comment_rows, lab_of

dash.register_page(__name__, path=BATCH, name="Batch")

MOST_ALARMS = 10
JUDGEMENTS = {"batch-accept": notes.ACCEPTED, "batch-reject": notes.REJECTED, "batch-comment": None}


def layout(
    model: str | None = None, source: str | None = None, batch: str = "", against: str | None = None
) -> list[Any]:
    place = Place.of(model, source)
    replay, running = place.source.replay(batch, place.record.id), place.source.is_running(batch)
    window = Window(Timeline.of(replay.frame.get("time"), len(replay)))
    word, sentence, bad = words.verdict(replay, running)
    standing = Standing.of(place.source, place.record.id).of_batch(batch)
    lasted = window.timeline.duration(0, len(replay) - 1)
    header = page_header(
        batch_title(place.name_of(batch)),
        link_button("Replay", place.monitor_link(batch), "graph-up"),
        frame.report_button(place.link("/reports/batch", batch=batch)),
        lead=f"Data: {place.source.name} · Model: {place.record.label} · {lasted}",
        back=("Batches", place.link(BATCHES)) if replay.model.is_batch else ("Monitor", place.monitor_link(batch)),
    )
    verdict = [
        status(word, "alarm" if word == "Abnormal" else "warning" if bad else "normal"),
        html.Span(sentence, className="words"),
        status(standing.capitalize(), "unknown" if standing in BAD else "normal") if standing else None,
    ]
    caveat = html.Div(training_notice(replay, batch), className="monitor-notice")
    severity = charts.graph(batch_figures.control_chart(replay, window), 140, toolbar=False)
    left = [
        panel(None, html.Div(verdict, className="actions", id="batch-verdict"), caveat, severity),
        _alarms(place, batch, replay, window.timeline),
        _quality(place, batch, replay, window, running),
        _comments(place, batch),
    ]
    return [
        header,
        html.Div([html.Div(left), _against(place, batch, against)], className="side-by-side top"),
        dcc.Store(id="batch-place", data={"place": place.query, "batch": batch}),
    ]


def _alarms(place: Place, batch: str, replay: Replay, timeline: Timeline) -> html.Section | None:
    faults = faults_in(replay)
    longest = sorted(faults, key=lambda alarm: alarm.start - alarm.end)[:MOST_ALARMS]
    items = []
    for alarm in sorted(longest, key=lambda alarm: alarm.start):
        when = f"From {timeline.label(alarm.start)}, for {timeline.duration(alarm.start, alarm.end)}"
        said: list[Any] = [
            dcc.Link(when, place.monitor_link(batch, alarm.start)),
            ": ",
            replay.diagnose(alarm.start).sentence,
        ]
        times = sum(alarm.start <= it.start <= alarm.end for it in replay.alarms)
        said.append(html.Span(f" It was raised {times} times.", className="quiet") if times > 1 else None)
        episode = Episode(place.source.key, batch, alarm.start, alarm.end)
        items.append(html.Div([html.P(said), cause_and_fix(place, episode, replay)], className="past-alarm"))
    more = html.Span(f"The {MOST_ALARMS} longest of {len(faults)}", className="quiet")
    return panel("Alarms", *items, tools=more if len(faults) > MOST_ALARMS else None) if items else None


def _against(place: Place, batch: str, against: str | None) -> html.Section:
    others = place.source.batches(place.record.id) if place.model.is_batch else None
    options: Any = [{"label": it.name, "value": it.key} for it in reversed(others or []) if it.key != batch]
    usual = "the good batches" if place.model.is_batch else "normal operation"
    choice = dcc.Dropdown(options, against, id="batch-against", placeholder=usual, disabled=not options)
    tools = html.Div(labelled("Compare against", choice), className="choice me-auto")
    return panel("Against", differences(place, [batch], None if against == batch else against), tools=tools)


def _quality(place: Place, batch: str, replay: Replay, window: Window, running: bool) -> html.Section | None:
    results, outlook = lab_of(place, batch), lab.outlook(current_workspace(), replay.model)
    figures = batch_figures.quality_courses(replay, window, outlook, results, running)
    if not (figures or results):
        return None
    measured = (
        html.P(f"Lab: {'; '.join(f'{name} {value:.6g}' for name, value in results.items())}.") if results else None
    )
    learnt = (
        outlook
        and outlook.source == place.source.key
        and any(batch in it.batches for it in outlook.predictor.qualities.values())
    )
    note = "The predictor learnt from this batch, so it flatters it" if learnt else "Predicted, with its 90% interval"
    grid = html.Div([frame.captioned(*item) for item in figures.items()], className="chart-grid")
    return panel("End quality", measured, grid, tools=html.Span(note, className="quiet") if figures else None)


def _comments(place: Place, batch: str) -> html.Section:
    written = [
        html.P([html.Span(f"{row['When']} {row['Who']}: ", className="quiet"), row["What"]], className="written")
        for row in comment_rows(place, batch)
    ]
    form = [
        labelled("Comment", dbc.Input("batch-text", placeholder="Add a comment", maxlength=notes.LONGEST_TEXT)),
        button("Comment", "batch-comment", "operator"),
        button("Accept as good", "batch-accept", "operator", "check-lg"),
        button("Reject", "batch-reject", "operator", "x-lg"),
    ]
    return panel("Comments", *written, html.Div(form, className="actions"))


@callback(Input("batch-against", "value"), State("batch-place", "data"), prevent_initial_call=True, role="viewer")
def _compare(against: str | None, about: dict[str, Any]) -> None:
    navigate(Place.of(**about["place"]).link(BATCH, batch=about["batch"], against=against), replace=True)


@callback(
    *(Input(name, "n_clicks") for name in JUDGEMENTS),
    State("batch-text", "value"),
    State("batch-place", "data"),
    prevent_initial_call=True,
    role="operator",
)
def _write(*given: Any) -> None:
    *clicks, text, about = given
    if any(clicks):
        source, judgement = Place.of(**about["place"]).source, JUDGEMENTS[ctx.triggered_id]
        notes.add(current_workspace(), source.key, [about["batch"]], user_name(), judgement, text)
        record(f"{judgement or 'commented on'} batch", f"{source.name}: {about['batch']}")
        refresh()
