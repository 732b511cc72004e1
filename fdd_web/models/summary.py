"""What a fit found, in plant words: the false alarms to expect, how sure that is, and which batches were odd."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import dcc, html

from fdd_core.methods import METHODS
from fdd_core.model.diagnosis import duration
from fdd_core.model.layout import listed
from fdd_core.workspace.models import ModelRecord
from fdd_web import charts, training
from fdd_web.context import href
from fdd_web.tables import column, table
from fdd_web.widgets import figure_tile, local_time, panel, status
from fdd_web.words import batch_title

Summary = dict[str, Any]
ENOUGH_BATCHES = 20
USABLE_RATE = 0.05


def headline(summary: Summary) -> html.Div:
    rate, (low, high) = summary["false_alarm_rate"], summary["false_alarm_range"]
    count = len(summary["batches"]) - len(summary["left_out_batches"])
    new = "batches" if count else "data"
    return html.Div(
        [
            figure_tile(f"False alarms to expect on new {new}", f"{rate:.1%}", "of normal samples over the limit"),
            figure_tile("How sure the limit is", f"{low:.1%} to {high:.1%}", _advice(count, high)),
            figure_tile(
                "Learnt from",
                f"{count} batches" if count else f"{summary['samples']:,} samples",
                f"{len(summary['tags'])} tags" + (f", {summary['samples']:,} samples" if count else ""),
            ),
        ],
        className="figure-tiles",
    )


def _advice(batches: int, highest_rate: float) -> Any:
    if highest_rate > USABLE_RATE:
        return [status("Unsure", "warning"), " Add good data, or leave out what was not normal."]
    if 0 < batches < ENOUGH_BATCHES:
        return f"is the 90% range of that rate. With only {batches} batches, more would make it surer."
    return "is the 90% range of that rate."


def odd_batches(record: ModelRecord, summary: Summary, has_data: bool) -> dbc.Alert | None:
    odd, left_out = training.odd_batches(summary), summary["left_out_batches"]
    if not odd:
        return None
    groups: dict[tuple[str | None, bool], list] = {}
    for name in odd:
        title = dcc.Link(batch_title(name), href=_replay(record, name)) if has_data else batch_title(name)
        groups.setdefault((summary["odd_batches"].get(name), name in left_out), []).extend([title, ", "])
    items = [html.Li([*titles[:-1], _how_odd(*how, len(titles) == 2)]) for how, titles in groups.items()]
    if len(left_out) == len(odd):
        outcome: Any = "They were left out, so they do not blunt the model."
    else:
        refit = dcc.Link("Refit without them", href=href("/models/new", refit=record.id, odd="out"))
        outcome = ["Those that are in the model count as normal, and may hide faults. ", refit if has_data else None]
    words = [html.Strong("Some training batches are unlike the rest. "), html.Span(outcome)]
    return dbc.Alert([*words, html.Ul(items, className="mb-0 mt-1")], color="warning", className="odd-batches")


def _how_odd(tag: str | None, left_out: bool, is_one: bool) -> str:
    how = f"differ{'s' * is_one} most in {tag}" if tag else "went over the limit when held out"
    return f" {how}{' (left out)' * left_out}."


def _replay(record: ModelRecord, batch: str) -> str:
    return href("/monitor", model=record.id, data=record.dataset_id, batch=batch)


def held_out_chart(summary: Summary) -> html.Section:
    """Each training batch, or block of time, as scored by a refit that did not see it."""
    runs, is_batch = summary["held_out"], summary["kind"] == "batch"
    names = [charts.plain(run["name"]) if is_batch else f"Block {number}" for number, run in enumerate(runs, 1)]
    shares = [run["over_limit"] for run in runs]
    bars = {
        "type": "bar",
        "x": names,
        "y": shares,
        "marker": {"color": [charts.WARNING if share > USABLE_RATE else charts.LINE for share in shares]},
        "hovertemplate": "%{x}: %{y:.1%}<extra></extra>",
    }
    axes = {
        "xaxis": {"type": "category", "nticks": 25},
        "yaxis": {"tickformat": ".0%", "range": [0, 1.05 * max(*shares, USABLE_RATE)], "nticks": 6},
    }
    each = "batch" if is_batch else "block of time"
    note = html.Span(
        f"Each {each} was scored by a refit that had not seen it. Amber is over {USABLE_RATE:.0%}.", className="quiet"
    )
    return panel("Samples over the limit", charts.graph(charts.figure([bars], **axes), 220, toolbar=False), tools=note)


def facts(record: ModelRecord, summary: Summary, data_link: Any, period: float | None) -> html.Section:
    method = METHODS.get(summary["method"])
    skill = summary.get("held_out_correlation", {})
    qualities = [f"{name} (held-out r = {skill[name]:.2f})" if name in skill else name for name in summary["qualities"]]
    rows = {
        "Method": f"{summary['method']}: {method.title}" if method else summary["method"],
        "Training data": data_link,
        "Added": local_time(record.created),
        "Sample period": period and duration(1, period),
        "Batches aligned by": summary["alignment"],
        "Modes": listed(summary["modes"], 12),
        "Quality": listed(qualities, 12),
        "Tags": listed(summary["tags"], 20),
        "Constant in training": listed(summary["constant_tags"], 12),
        "One-off upsets in training": listed(summary["upset_tags"], 12),
        "Wild readings left out": listed([f"{count} of {tag}" for tag, count in summary["wild_readings"].items()], 12),
        "Left out, having no values": listed(summary["empty_tags"], 12),
        "Options": ", ".join(f"{name} {value}" for name, value in summary["settings"].items() if value is not None),
    }
    parts = [part for name, value in rows.items() if value for part in (html.Dt(name), html.Dd(value))]
    return panel("About this model", html.Dl(parts, className="facts"))


def markov_test(summary: Summary) -> html.Section | None:
    if "markov_test" not in summary:
        return None
    rows = [test | {"tag": tag} for tag, test in zip(summary["varying_tags"], summary["markov_test"], strict=True)]
    columns = [column("tag", "Tag"), column("chi2", "Chi-square", ",.1f"), column("p_value", "p", ".3f")]
    note = html.Span("A small p says that a tag's past helps to fill its gaps.", className="quiet")
    return panel("Markov test for gap filling", table(rows, columns), tools=note)
