"""Fault memory on the screen: what an alarm looks like, and the form that records its cause and fix."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import MATCH, Input, State, dcc, html

from fdd_core.errors import InputError
from fdd_core.live import alarms, history
from fdd_core.live.journal import Record, get_alarm
from fdd_core.model.replay import Replay
from fdd_core.workbench.store import lessons
from fdd_core.workbench.store.lessons import Episode, Lesson, Recollection
from fdd_core.workbench.store.notes import LONGEST_TEXT
from fdd_web.access import allowed, callback, record, user_name
from fdd_web.context import current_workspace, notify, refresh
from fdd_web.widgets import button, local_time, panel
from fdd_web.workbench.frame import Place, labelled, report_button

FIRST_TIME = "No cause has been recorded for these tags yet. Record this one, and FDD will know it when it comes back."


def alarm_panel(alarm: Record) -> html.Section | None:
    """For the page of an alarm in the journal."""
    if alarm["kind"] != alarms.PROCESS:
        return None
    try:
        place, episode, replay = _journal_episode(alarm)
    except InputError:  # its samples are gone; a cause that was recorded is still among its comments
        return None
    report = report_button(place.link("/reports/batch", batch=episode.batch), size="sm")
    return panel("Cause and fix", cause_and_fix(place, episode, replay, alarm["id"]), tools=report)


def _journal_episode(alarm: Record) -> tuple[Place, Episode, Replay]:
    run = history.get(current_workspace(), alarm["run_id"])
    place = Place.of(run["model_id"], f"unit:{run['unit_id']}")
    replay = place.source.replay(run["name"], run["model_id"])
    # An alarm that came back soon is one alarm in the journal, and several in the replay.
    own = [it for it in replay.alarms if it.end >= alarm["row"]][: alarm["repeats"] + 1]
    return place, Episode(place.source.key, run["name"], alarm["row"], own[-1].end if own else len(replay) - 1), replay


def cause_and_fix(place: Place, episode: Episode, replay: Replay, alarm_id: int | None = None) -> html.Div:
    known = lessons.recollect(current_workspace(), episode, replay)
    own, text = known.own, {"maxlength": LONGEST_TEXT, "disabled": not allowed("operator")}
    suggested = [html.Option(value=match.label.cause) for match in known.alike]
    cause = dbc.Input(_id("cause", episode), value=own and own.cause, placeholder="Cause: what was wrong?", **text)
    cause.list = f"causes-{episode.raised}"  # type: ignore[attr-defined]
    fix = dbc.Input(_id("fix", episode), value=own and own.fix, placeholder="Fix: what put it right?", **text)
    words = "Change" if own else "Close with this cause" if alarm_id else "Record"
    form = [
        labelled("Cause", cause),
        labelled("Fix", fix),
        button(words, _id("save", episode), "operator", primary=not own),
        html.Span(button("Forget", _id("forget", episode), "operator"), hidden=own is None),
    ]
    about = {"place": place.query, "episode": vars(episode), "alarm": alarm_id, "lesson": own and own.id}
    return html.Div(
        [
            *_told(known),
            html.Div(form, className="actions"),
            html.Datalist(suggested, id=f"causes-{episode.raised}"),
            dcc.Store(id=_id("about", episode), data=about),
        ],
        className="cause-and-fix",
    )


def _told(known: Recollection) -> list[Any]:
    alike = [_lesson(f"Like {it.label.title}: ", it.label, f"{it.likeness:.0%} alike, ") for it in known.alike]
    if known.own:
        return [_lesson("Recorded cause: ", known.own), *alike]
    return alike or [html.P(known.sentence or FIRST_TIME, className="quiet")]


def _lesson(lead: str, lesson: Lesson, likeness: str = "") -> html.P:
    signed = html.Span(f" ({likeness}recorded by {lesson.user}, {local_time(lesson.time)})", className="quiet")
    return html.P([lead, html.Strong(lesson.cause), f". Fix: {lesson.fix}" if lesson.fix else "", signed])


def _id(part: str, episode: Episode | None = None) -> dict[str, Any]:
    return {"cause-part": part, "row": episode.raised if episode else MATCH}


@callback(
    Input(_id("save"), "n_clicks"),
    State(_id("cause"), "value"),
    State(_id("fix"), "value"),
    State(_id("about"), "data"),
    prevent_initial_call=True,
    role="operator",
)
def _save(clicks: int | None, cause: str | None, fix: str | None, about: dict[str, Any]) -> None:
    if not clicks:
        return
    workspace = current_workspace()
    if about["alarm"]:  # it may have gone on since the page was built
        place, episode, replay = _journal_episode(get_alarm(workspace, about["alarm"]))
    else:
        place, episode = Place.of(**about["place"]), Episode(**about["episode"])
        replay = place.source.replay(episode.batch, place.record.id)
    title = place.source.title(episode.batch)
    with workspace.transaction():
        lessons.teach(workspace, episode, replay, title, cause, fix, user_name())
        if about["alarm"]:
            alarms.comment(workspace, about["alarm"], user_name(), f"Cause: {cause}" + f"\nFix: {fix}" * bool(fix))
            alarms.acknowledge(workspace, about["alarm"], user_name())
        record("recorded cause", f"{title}: {cause}")
    notify("Recorded. Alarms that look like this one will now say so.")
    refresh()


@callback(Input(_id("forget"), "n_clicks"), State(_id("about"), "data"), prevent_initial_call=True, role="operator")
def _forget(clicks: int | None, about: dict[str, Any]) -> None:
    if clicks:
        record("removed cause", lessons.forget(current_workspace(), about["lesson"]))
        refresh()
