"""What the screens and the reports say of a model and of end quality."""

import math
from typing import Any

import numpy as np
import pandas as pd

from fdd_core.methods import METHODS
from fdd_core.model.diagnosis import BAND, duration
from fdd_core.model.model import Model
from fdd_core.model.replay import Replay
from fdd_core.model.watches import WATCHES
from fdd_core.workbench.profiles import SEGMENTS
from fdd_core.workbench.quality import QualityForecast, Specification
from fdd_core.workbench.runs import Scored
from fdd_web.monitor.explanation import whole_batch
from fdd_web.words import to_the_minute

OFF_PACE = 4.0  # standard deviations
LEAST_REACHED = 0.9  # of its course, by a batch that did not end early
STANDING = {"within": "within specification", "across": "may miss specification", "outside": "out of specification"}


def tag_title(model: Model, tag: str) -> str:
    described = f"{tag}: {model.descriptions[tag]}" if model.descriptions.get(tag) else tag
    return f"{described} ({model.units[tag]})" if model.units.get(tag) else described


def verdict(replay: Replay, running: bool = False) -> tuple[str, str, bool]:
    """A word, a sentence, and whether it needs attention."""
    count = len(replay.alarms)
    alarms = f"{count or 'No'} alarm{'s were' if count > 1 else ' was'} raised."
    if np.isnan(replay.step.severity).all():
        return "Not judged", "No tag has a reading.", True
    if running or not replay.model.is_batch:
        return "Still running" if running else "Alarms" if count else "Normal", alarms, count > 0
    abnormal = replay.verdict["severity"] > 1
    word = "Abnormal" if abnormal else "Normal, with alarms" if count else "Normal"
    return word, f"{whole_batch(replay)[0]} {alarms}", abnormal or count > 0


def first_suspect(replay: Replay) -> str | None:
    """What set off the first alarm is often the cause, and what is worst later only its effect."""
    return replay.diagnose(replay.alarms[0].start).suspects[0].tag if replay.alarms else None


def timing(replay: Replay) -> list[str]:
    """A batch that is odd in its pace can have every tag in its band."""
    if not replay.model.is_batch:
        return []
    place, period = replay.step.placement, replay.model.period
    if place.progress[-1] < LEAST_REACHED:
        return [f"it has only reached {place.progress[-1]:.0%} of the usual course"]
    lag = float(place.lag[place.pace.argmax()])
    off_pace = f"it ran {duration(abs(lag), period)} {'behind' if lag > 0 else 'ahead of'} the usual pace"
    return [off_pace] if place.pace.max() > OFF_PACE else []


def batch_row(batch: Scored) -> dict[str, Any]:
    return {
        "Batch": batch.name,
        "Start": batch.start,
        "Minutes": None if batch.seconds is None else round(batch.seconds / 60, 1),
        "Samples": batch.samples,
        "Verdict": batch.verdict,
        "Severity": None if batch.severity is None else round(max(batch.severity, 0), 2),
        "Alarms": batch.alarms,
        "Differs most": batch.suspect or None,
    }


def held_out_table(summary: dict[str, Any]) -> pd.DataFrame:
    rows = [
        {
            "Held out": run["name"],
            "Grade": run["grade"],
            "Samples": run["samples"],
            "Severity": round(max(run["severity"], 0), 2),
            "% over limit": round(100 * run["over_limit"], 1),
            "Off pace (SD)": None if run["pace"] is None else round(run["pace"], 1),
        }
        for run in summary["held_out"]
    ]
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def provenance(model: Model) -> dict[str, str]:
    summary = model.summary
    batches = f"{len(summary['batches']) - len(summary['left_out_batches'])} batches, " if model.is_batch else ""
    settings = ", ".join(f"{name} = {value}" for name, value in summary["settings"].items() if value is not None)
    facts = {
        "Method": f"{METHODS[summary['method']].title} ({settings})",
        "Learnt from": f"{batches}{summary['samples']:,} samples of {len(model.tags)} tags",
        "Training data spans": " to ".join(map(to_the_minute, summary["time_span"] or [])),
        "Fitted": to_the_minute(summary["fitted"]) + " UTC",
        "Model fingerprint": model.id,
    }
    return {name: fact for name, fact in facts.items() if fact}


def how_limits_were_set(model: Model) -> list[str]:
    summary, runs = model.summary, "batches" if model.is_batch else "blocks of time"
    confidence, (low, high) = f"{100 * summary['settings']['confidence']:g}%", summary["false_alarm_range"]
    held_out = (
        f"The model was refitted with some {runs} held out, until each of {len(summary['held_out'])} had been scored "
        "by a fit that had not seen it."
    )
    if summary["settings"]["limits"] == "paper":
        rule = f"The limits are the method's published {confidence} limits, from the training data itself."
    else:
        rule = (
            f"The limits lie where {confidence} of a new run's samples should stay under all of them together, "
            f"with a margin that is wider the fewer the {runs}."
        )
    return [
        held_out,
        rule,
        f"Expect {summary['false_alarm_rate']:.1%} of new normal samples over the limit ({low:.1%} to {high:.1%}). "
        "Severity is 0 at a statistic's typical value and 1 at its limit.",
    ]


def limits_table(model: Model) -> pd.DataFrame:
    labels, watches = {it.name: it.label for it in model.statistics}, {watch.name for watch in WATCHES}
    groups = {"Each sample": model.scorer.limits} | (
        {"A whole batch": model.scorer.batch_limits} if model.is_batch else {}
    )
    rows = [
        {
            "Judges": judged,
            "Statistic": labels.get(name, name.replace("_", " ").capitalize()),
            "Typical": None if name in watches else float(f"{typical:.3g}"),
            "Limit": float(f"{limit:.3g}"),
            "Use": "Alarms, far beyond all good runs" if name in watches else "Alarms" if alarms else "Charted only",
        }
        for judged, limits in groups.items()
        for name, typical, limit, alarms in zip(limits.names, limits.typical, limits.limit, limits.alarms, strict=True)
    ]
    return pd.DataFrame(rows)


def ranges_table(model: Model) -> pd.DataFrame:
    """The normal band of each tag of a continuous model, in each mode where the method tells them."""
    scorer, modes = model.scorer, model.summary["modes"]
    whole = scorer.detector.reference.grades[0]
    centre, scale, names = whole.centre, whole.scale, ["All together" if modes else None]
    if modes and "normal_by_mode" in model.summary:
        shift, spread = np.array(model.summary["normal_by_mode"])
        centre, scale, names = centre + scale * scorer.widen(shift, 0.0), scale * scorer.widen(spread, 1.0), modes
    usual, reach = centre.T.ravel(), BAND * scale.T.ravel()
    rows = pd.DataFrame(
        [(tag_title(model, tag), name) for tag in model.tags for name in names], columns=["Tag", "Mode"]
    )
    return rows.dropna(axis=1).assign(Low=usual - reach, Usual=usual, High=usual + reach)


def skill_sentence(forecast: QualityForecast) -> str:
    if not forecast.usable.any():
        return "The tags did not predict it on held-out batches, so no prediction is shown."
    first = int(forecast.usable.argmax()) + 1
    return (
        f"Predicted from {first / SEGMENTS:.0%} of the batch on. At the end, held-out skill is "
        f"{forecast.skill[-1]:.0%} and the typical error {forecast.error[-1]:.2g}, "
        f"over {len(forecast.batches)} batches."
    )


def prediction_words(row: Any, limits: Specification) -> str:
    """Of a row of `EndQuality.predict`, with as many digits as its interval deserves."""
    predicted, low, high = row
    if np.isnan(predicted):
        return "no prediction yet"
    reach = (high - low) / 2
    digits = 2 + max(0, math.floor(math.log10(max(abs(predicted), reach))) - math.floor(math.log10(reach)))
    standing = limits.judge(low, high)
    return f"{predicted:.{digits}g} ± {float(f'{reach:.2g}'):g}" + (f", {STANDING[standing]}" if standing else "")
