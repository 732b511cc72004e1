"""The report of a model: what it learnt from, how far it can be trusted, and what it takes for normal."""

from collections.abc import Sequence

import pandas as pd

from fdd_core.model.model import Model
from fdd_core.workbench.store.lab import Outlook
from fdd_core.workbench.store.surveys import Survey
from fdd_web.models.summary import USABLE_RATE
from fdd_web.reports.document import Document
from fdd_web.training import odd_batches
from fdd_web.workbench import model_figures, words

MOST_BANDS = 60


def model_report(
    name: str,
    model: Model,
    origin: dict[str, str],
    survey: Survey | None = None,
    exclusions: Sequence[dict[str, str]] = (),
    outlook: Outlook | None = None,
) -> Document:
    summary, odd = model.summary, odd_batches(model.summary)
    report = Document(f"Model {name}", words.provenance(model)["Learnt from"])
    to_look_at = f"Training batches to look at: {', '.join(odd)}." if odd else ""
    unsure = summary["false_alarm_range"][1] > USABLE_RATE
    report.verdict(f"Expect {summary['false_alarm_rate']:.1%} of normal samples over the limit", to_look_at, unsure)
    report.heading("Training batches" if model.is_batch else "Training data")
    if survey and survey.score_map:
        figure = model_figures.score_plot(survey, survey.score_map, odd)
        report.charts({"Score plot, with its 95% ellipse (hollow: not used for training)": figure}, height=300)
    caption = (
        f"Severity of each {'batch' if model.is_batch else 'block'} as a whole, judged by a fit that had not seen it"
    )
    report.charts({caption: model_figures.held_out_severity(summary, survey)}, height=190)
    report.table("training", words.held_out_table(summary))
    if exclusions:
        report.heading("Excluded batches")
        report.table("exclusions", pd.DataFrame(exclusions))
    report.heading("Limits")
    report.text(*words.how_limits_were_set(model))
    report.table("limits", words.limits_table(model))
    if summary.get("explained_variance"):
        report.charts({"Explained variance": model_figures.explained_variance(summary)}, height=190)
    _bands(report, model)
    if outlook:
        report.heading("End quality")
        forecasts = outlook.predictor.qualities
        report.facts({quality: words.skill_sentence(it) for quality, it in forecasts.items()})
        report.charts({quality: model_figures.skill_course(it) for quality, it in forecasts.items()}, across=2)
    report.heading("Provenance")
    report.facts(origin | words.provenance(model))
    return report


def _bands(report: Document, model: Model) -> None:
    report.heading("Normal bands")
    if not model.is_batch:
        report.table("normal-bands", words.ranges_table(model))
        return
    figures = {words.tag_title(model, tag): model_figures.tag_band(model, tag) for tag in model.tags[:MOST_BANDS]}
    report.charts(figures, across=2, height=140)
    if len(model.tags) > MOST_BANDS:
        report.text(f"Not drawn: {', '.join(model.tags[MOST_BANDS:])}.")
