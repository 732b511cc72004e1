"""What the workbench adds to the monitor: past faults that an alarm looks like, and the end quality to expect."""

from typing import Any

from fdd_core.live import history
from fdd_core.model.replay import Replay
from fdd_core.workbench.memory import faults_in
from fdd_core.workbench.store import lab, lessons
from fdd_core.workspace import datasets
from fdd_web.charts import Trace
from fdd_web.context import current_workspace, href, whole_number
from fdd_web.monitor.feed import Feed, Run
from fdd_web.monitor.lines import Window
from fdd_web.monitor.stored import part_of
from fdd_web.widgets import link_button
from fdd_web.workbench import batch_figures, words
from fdd_web.workbench.frame import BATCH, report_button

MOST_QUALITIES = 3


def notes(feed: Feed, run: Run, row: int | None, last_row: int) -> list[str]:
    """For the diagnosis of a sample or, without a row, of the finished batch. The replay has got to `last_row`."""
    return [sentence for sentence in (_recalled(feed, run, row, last_row), _expected(run.replay, row)) if sentence]


def batch_links(model_id: int, data: datasets.DatasetRecord | None, run: str | None) -> list[Any]:
    """From the replay of a stored batch or part to its own page and its report."""
    if data is None or run is None:
        return []
    return _links(model=model_id, source=f"data:{data.id}", batch=_batch_of(data, run))


def run_links(run_id: int) -> list[Any]:
    """The same for a unit's run."""
    run = history.get(current_workspace(), run_id)
    return _links(model=run["model_id"], source=f"unit:{run['unit_id']}", batch=run["name"])


def _links(**query: Any) -> list[Any]:
    details = link_button("Causes", href(BATCH, **query), "card-text", title="Record causes, comment and compare")
    return [details, report_button(href("/reports/batch", **query))]


def _batch_of(data: datasets.DatasetRecord, run: str) -> str:
    if data.batch_count:
        return run
    rows = part_of(data, run)
    return f"{rows.start}:{rows.stop}"


def _whereabouts(feed: Feed, run: Run) -> tuple[str, str]:
    """The source and the batch, as fault memory knows them."""
    query = {**feed.query, **run.pin}
    if "data" in query:
        data = datasets.get(feed.workspace, whole_number(query["data"]))
        return f"data:{data.id}", _batch_of(data, query.get("batch" if data.batch_count else "part", "0"))
    live = history.get(feed.workspace, whole_number(query["run"]))
    return f"unit:{live['unit_id']}", live["name"]


def quality_charts(replay: Replay, window: Window) -> list[tuple[str, list[Trace]]]:
    """Titles and traces."""
    if not (outlook := lab.outlook(current_workspace(), replay.model)):
        return []
    tables = outlook.predictor.predict(replay)
    return [
        (
            f"End {name}\nskill {outlook.predictor.qualities[name].skill[-1]:.0%}",
            batch_figures.quality_traces(window, tables[name], outlook.specification(name)),
        )
        for name in _predictable(outlook)[:MOST_QUALITIES]
    ]


def _predictable(outlook: lab.Outlook) -> list[str]:
    """Those with specification limits come first."""
    usable = [name for name, forecast in outlook.predictor.qualities.items() if forecast.usable.any()]
    return sorted(usable, key=lambda name: outlook.specification(name).judge(0, 0) is None)


def _recalled(feed: Feed, run: Run, row: int | None, last_row: int) -> str:
    standing = [alarm for alarm in faults_in(run.replay) if row is None or alarm.start <= row <= alarm.end]
    if not standing:
        return ""
    alarm = max(standing, key=lambda it: it.end - it.start)
    episode = lessons.Episode(*_whereabouts(feed, run), alarm.start, min(alarm.end, last_row))
    return lessons.recollect(feed.workspace, episode, run.replay).sentence


def _expected(replay: Replay, row: int | None) -> str:
    if not (outlook := lab.outlook(current_workspace(), replay.model)):
        return ""
    tables = outlook.predictor.predict(replay, finished=row is None)
    said = {
        name: words.prediction_words(tables[name].iloc[-1 if row is None else row], outlook.specification(name))
        for name in _predictable(outlook)
    }
    # A quality that is in danger must not be crowded out.
    ranked = sorted(
        said, key=lambda name: not said[name].endswith((words.STANDING["outside"], words.STANDING["across"]))
    )
    return f"End quality: {'; '.join(f'{name} {said[name]}' for name in ranked[:MOST_QUALITIES])}." if said else ""
