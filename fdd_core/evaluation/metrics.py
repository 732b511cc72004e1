"""How one model did on one test, and on all of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdd_core.data.dataset import Dataset, micros
from fdd_core.data.grid import to_period
from fdd_core.evaluation.cases import Case
from fdd_core.model.alarms import AlarmPolicy, alarms_in
from fdd_core.model.model import Model

QUIET, FALSE_ALARM = "Quiet", "False alarm"
CAUGHT, MISSED, FROZEN, STANDING = "Caught", "Missed", "Data alert only", "Already in alarm"


@dataclass(frozen=True)
class Outcome:
    result: str
    normal_samples: int  # none in a run with an added fault, whose normal part is counted in the run itself
    false_samples: int
    false_alarms: int
    faulty_samples: int
    missed_samples: int
    delay_samples: int | None = None  # from the first faulty sample to the alarm
    delay_seconds: float | None = None
    blamed: str | None = None  # the tag most to blame when the alarm was raised
    cause_rank: int | None = None  # 1 if that is the true cause


def positions(data: Dataset) -> np.ndarray:
    """Where each sample lies on a chart: minutes into the run, or its number."""
    if not data.has_real_times:
        return np.arange(1.0, len(data.frame) + 1)
    stamps = micros(data.frame["time"])
    return (stamps - stamps[0]) / 60e6


def judge(model: Model, case: Case) -> tuple[Outcome, np.ndarray, np.ndarray]:
    """The outcome, and the positions and severities for a chart."""
    given = case.samples()
    data = to_period(given, model.period)
    scores, x = model.score(data), positions(data)
    onset = len(x) if case.onset is None else case.onset
    if data is not given and case.onset is not None:
        onset = int(np.searchsorted(x, positions(given)[case.onset]))
    severity, alarm = scores["severity"].to_numpy(), scores["alarm"].to_numpy()
    raised = [each.start for each in alarms_in(alarm, severity)]
    normal = severity[: 0 if case.injection else onset]
    counts = (
        int(np.isfinite(normal).sum()),
        int((normal > 1).sum()),
        sum(row < len(normal) for row in raised),
        len(x) - onset,
        int((~(severity[onset:] > 1)).sum()),
    )
    first = next((row for row in raised if row >= onset), None)
    if case.onset is None:
        return Outcome(FALSE_ALARM if raised else QUIET, *counts), x, severity
    if first is None:
        frozen = (scores["data_alert"] & (scores["gaps"] == 0)).to_numpy()
        result = STANDING if alarm[onset : onset + 1].any() else MISSED
        if result == MISSED and frozen[onset:].any() and not frozen[:onset].any():
            result = FROZEN
        return Outcome(result, *counts), x, severity
    seconds = round(60 * float(x[first] - x[onset]), 3) if data.has_real_times else None
    return Outcome(CAUGHT, *counts, first - onset, seconds, *_blame(model, data, first, case.causes)), x, severity


def _blame(model: Model, data: Dataset, raised: int, causes: tuple[str, ...]) -> tuple[str, int | None]:
    """Over the samples that raised the alarm, which is when an operator looks. A tag that the model lacks is last."""
    contributions = model.contributions(data.with_frame(data.frame.iloc[: raised + 1]))
    order = list(contributions.tail(AlarmPolicy().on_delay).mean().sort_values(ascending=False, kind="stable").index)
    ranks = [order.index(tag) + 1 for tag in model.scorer.layout.match(causes)]
    return order[0], min(ranks, default=len(order) + 1) if causes else None


def summarise(outcomes: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A row for each group. A fault that began under a standing alarm is neither caught nor missed."""
    rank = outcomes["cause_rank"]
    table = outcomes.assign(
        caught=outcomes["result"] == CAUGHT,
        faults=outcomes["result"].isin([CAUGHT, MISSED, FROZEN]),
        cause_first=(rank == 1).astype(float).where(rank.notna()),
    )
    groups = table.groupby(by, sort=False)
    sums = groups.sum(numeric_only=True)
    columns = {
        "false_share": sums["false_samples"] / sums["normal_samples"],
        "false_alarms": sums["false_alarms"],
        "faults": sums["faults"],
        "faults_missed": sums["faults"] - sums["caught"],
        "missed_share": sums["missed_samples"] / sums["faulty_samples"],
        "delay_samples": groups["delay_samples"].median(),
        "delay_seconds": groups["delay_seconds"].median(),
        "cause_first": groups["cause_first"].mean(),
        "cause_rank": groups["cause_rank"].mean(),
    }
    return pd.DataFrame(columns).reset_index()
