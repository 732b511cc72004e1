"""The report of one batch or stretch of time, and of a file that holds many batches."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from fdd_core.data.dataset import Dataset
from fdd_core.errors import InputError
from fdd_core.model.alarms import Alarm
from fdd_core.model.model import Model
from fdd_core.model.replay import Replay
from fdd_core.workbench.runs import WHOLE, Scored, runs_in
from fdd_core.workbench.store.lab import Outlook
from fdd_web.monitor import explanation
from fdd_web.monitor.events import events_of
from fdd_web.monitor.lines import Window
from fdd_web.monitor.timeline import Timeline
from fdd_web.reports.document import Document
from fdd_web.training import training_notice
from fdd_web.words import batch_title
from fdd_web.workbench import batch_figures, words

MOST_ALARMS = 1000
MOST_TRACES = 4
MOST_CHAPTERS = 20
MOST_CELLS = 20_000_000  # samples x tags; a replay holds a few dozen such tables


@dataclass(frozen=True)
class Remarks:
    """What a workspace knows of a batch, beyond its samples."""

    cause_of: Callable[[Alarm], str] = lambda alarm: ""
    comments: list[dict[str, str]] = field(default_factory=list)
    lab: dict[str, float] = field(default_factory=dict)
    outlook: Outlook | None = None
    running: bool = False


def batch_report(name: str, replay: Replay, origin: dict[str, str], remarks: Remarks | None = None) -> Document:
    """`origin` names the model and the data."""
    report = Document(batch_title(name), _subtitle(origin))
    _chapter(report, name, replay, remarks or Remarks())
    return _signed(report, replay.model, origin)


def data_report(model: Model, data: Dataset, origin: dict[str, str]) -> Document:
    """All batches in a table, and a chapter for each of the worst."""
    runs = dict(runs_in(data))
    if max(len(run.frame) for run in runs.values()) * len(model.tags) > MOST_CELLS:
        raise InputError(
            f"A report takes up to {MOST_CELLS // len(model.tags):,} samples of one batch or stretch with this model. "
            "Export a shorter time, or use `fdd score`, which takes any length."
        )
    if len(runs) == 1:
        ((name, run),) = runs.items()
        return batch_report(origin["Data"] if name == WHOLE else name, model.replay(run), origin)
    scored = [Scored.of(name, name, model.replay(run), model.trained_on(run)) for name, run in runs.items()]
    troubled = sorted((it for it in scored if it.suspect), key=lambda it: -(it.severity or 0))
    abnormal, alarmed = sum(it.verdict == "Abnormal" for it in scored), sum(it.alarms > 0 for it in scored)
    report = Document(f"{len(scored)} batches", _subtitle(origin))
    report.verdict(f"{abnormal} of {len(scored)} abnormal", f"{alarmed} raised an alarm.", bool(troubled))
    names, trained = list(runs), [it.trained for it in scored]
    figure = batch_figures.severity_by_batch(names, [it.severity for it in scored], names, trained)
    report.charts({"Severity of each batch" + " (grey: used for training)" * any(trained): figure}, height=200)
    report.table("batches", pd.DataFrame([words.batch_row(it) for it in scored]).dropna(axis=1, how="all"))
    if len(troubled) > MOST_CHAPTERS:
        report.text(f"The {MOST_CHAPTERS} worst batches follow. For any other, make a report with --batch.")
    _signed(report, model, origin)
    for batch in troubled[:MOST_CHAPTERS]:
        report.chapter(batch_title(batch.name))
        _chapter(report, batch.name, model.replay(runs[batch.name]), Remarks())
    return report


def _subtitle(origin: dict[str, str]) -> str:
    return " · ".join(f"{what}: {name}" for what, name in origin.items())


def _signed(report: Document, model: Model, origin: dict[str, str]) -> Document:
    report.heading("Provenance")
    report.facts(origin | words.provenance(model))
    return report


def _chapter(report: Document, name: str, replay: Replay, remarks: Remarks) -> None:
    window = Window(Timeline.of(replay.frame.get("time"), len(replay)))
    report.verdict(*words.verdict(replay, remarks.running))
    scored = Scored.of(name, name, replay)
    facts = {
        "Start": scored.start or "",
        "Duration": window.timeline.duration(0, len(replay) - 1),
        "Severity": "" if scored.severity is None or remarks.running else f"{scored.severity:z.2f} (the limit is 1)",
        "Readings filled in": f"{replay.filled.to_numpy().mean():.1%}",
    }
    report.facts({label: fact for label, fact in facts.items() if fact})
    report.text(training_notice(replay, name))
    report.charts({"Severity, with alarms shaded": batch_figures.control_chart(replay, window)})
    _alarms(report, replay, window, remarks)
    _tags(report, replay, window)
    _quality(report, replay, window, remarks)
    if remarks.comments:
        report.heading("Comments")
        report.table("comments", pd.DataFrame(remarks.comments))
    report.heading("Control charts")
    figures = {it.label: batch_figures.control_chart(replay, window, it.name) for it in replay.model.statistics}
    report.charts(figures, across=2, height=130)


def _alarms(report: Document, replay: Replay, window: Window, remarks: Remarks) -> None:
    timeline = window.timeline
    report.heading("Alarms")
    rows = [
        {
            "Raised": timeline.label(alarm.start),
            "Lasted": timeline.duration(alarm.start, alarm.end),
            "Peak": round(alarm.severity, 1),
            "Diagnosis": replay.diagnose(alarm.start).sentence,
            "Cause": remarks.cause_of(alarm) or None,
        }
        for alarm in replay.alarms[:MOST_ALARMS]
    ]
    if rows:
        report.table("alarms", pd.DataFrame(rows).dropna(axis=1, how="all"))
    if not 0 < len(replay.alarms) <= MOST_ALARMS:
        report.text(f"These are the first {MOST_ALARMS:,} of {len(replay.alarms):,}." if rows else "None was raised.")
    if alerts := [event for event in events_of(replay) if event.kind == "data"]:
        report.heading("Data alerts")
        listed = [(timeline.label(it.start), timeline.duration(it.start, it.end), it.what) for it in alerts]
        report.table("data-alerts", pd.DataFrame(listed, columns=["From", "Lasted", "What"]))


def _tags(report: Document, replay: Replay, window: Window) -> None:
    blame, alarm = replay.contributions(), replay.step.alarm
    ranked = (blame[alarm] if alarm.any() else blame).mean().nlargest(MOST_TRACES).index
    tags = list(dict.fromkeys(filter(None, [words.first_suspect(replay), *ranked])))[:MOST_TRACES]
    report.heading("The tags that differ most, in their normal bands")
    traces = {
        words.tag_title(replay.model, it): explanation.tag_trace(replay, window, it, None, len(replay)) for it in tags
    }
    report.charts(traces, across=2)


def _quality(report: Document, replay: Replay, window: Window, remarks: Remarks) -> None:
    figures = batch_figures.quality_courses(replay, window, remarks.outlook, remarks.lab, remarks.running)
    if figures or remarks.lab:
        report.heading("End quality")
        report.facts({f"{name}, lab": f"{value:.6g}" for name, value in remarks.lab.items()})
        report.charts(figures, across=2)
