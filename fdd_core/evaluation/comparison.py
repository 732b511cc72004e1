"""Which model to trust: several of them on the same tests, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from fdd_core.errors import InputError
from fdd_core.evaluation import planning, sensitivity
from fdd_core.evaluation.cases import Case
from fdd_core.evaluation.injection import USUAL_SIZE
from fdd_core.evaluation.metrics import judge, positions, summarise
from fdd_core.model.fitting import Progress
from fdd_core.model.layout import listed
from fdd_core.model.model import Model
from fdd_core.parallel import each

TOLERABLE_FALSE_SHARE = 0.03
TABLES = ("summary", "tests", "biases")


@dataclass(frozen=True)
class Comparison:
    tests: pd.DataFrame  # a row for each: test, kind, cause, onset (as a position) and timed
    outcomes: pd.DataFrame  # model, number (the row of `tests`), and the fields of metrics.Outcome
    biases: pd.DataFrame  # model, tag, unit and smallest_bias, which is NaN where none is caught
    left_out: dict[str, list[str]]  # runs -> the models that were trained on them, or on part of them
    traces: pd.DataFrame | None = None  # number, model, position and severity

    @property
    def details(self) -> pd.DataFrame:
        """A row for each model and test."""
        named = self.tests[["test", "kind", "cause"]].iloc[self.outcomes["number"]].reset_index(drop=True)
        return named.join(self.outcomes.drop(columns="number"))

    @property
    def summary(self) -> pd.DataFrame:
        return summarise(self.details, ["model"])

    @property
    def by_kind(self) -> pd.DataFrame:
        return summarise(self.details, ["kind", "model"]).query("kind != 'normal'")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """What is exported, by file name."""
        return dict(zip(TABLES, (self.summary, self.details, self.biases), strict=True))

    @property
    def advice(self) -> str:
        """Few false alarms come first, since a model that cries wolf is switched off."""
        summary = self.summary.set_index("model")
        false, missed = summary["false_share"], summary["missed_share"]
        if false.isna().all():
            return "These tests hold no normal samples, so false alarms are unknown. Add normal data before choosing."
        if missed.isna().all():
            return "These tests hold no fault, so they show false alarms alone. Mark or add faults before choosing."
        quiet = false <= TOLERABLE_FALSE_SHARE
        if not quiet.any():
            return (
                f"No model is quiet enough here: at best ({false.idxmin()}), {false.min():.1%} of normal samples are "
                "over the limit. Check that the normal tests are normal, or fit on more of the plant's good data."
            )
        best = missed[quiet].idxmin()
        figures = f"{false[best]:.1%} of normal samples over the limit, and {missed[best]:.0%} of faulty ones missed"
        if len(summary) == 1:
            return f"{best} has {figures}."
        if close := [name for name in missed[quiet].index if name != best and missed[name] - missed[best] < 0.02]:
            return f"{best} did best, with {figures}; {listed(close)} did about as well."
        return f"{best} did best, with {figures}."


def compare(
    models: Mapping[str, Model],
    cases: Sequence[Case],
    add: Sequence[str] = (),
    size: float = USUAL_SIZE,
    add_to: Sequence[str] = (),
    progress: Progress | None = None,
) -> Comparison:
    """Test each model on the cases that none of them was trained on.

    `add` names kinds of fault to add to the normal cases, of `size` standard deviations, on the tags `add_to`
    (by default all).
    """
    report = progress or (lambda fraction, text: None)
    _check(models, cases)
    tests, left_out = list[Case](), dict[str, list[str]]()
    for done, case in enumerate(cases):
        report(0.1 * done / len(cases), "Leaving out training data")
        parts, trained = planning.unseen_parts(case, models)
        tests += parts
        left_out |= {case.name: trained} if trained else {}
    if not tests:
        trained = list(dict.fromkeys(name for names in left_out.values() for name in names))
        raise InputError(
            f"All of the test data was used to train {listed(trained)}, so it would prove nothing. "
            "Choose other data, or fit again with some good batches held back."
        )
    normal = planning.normal_runs(tests)
    tests += planning.with_added_faults(models, normal, list(dict.fromkeys(add)), size, add_to)
    outcomes, traces = _judge_all(models, tests, report)
    return Comparison(_listing(tests), outcomes, _biases(models, normal, report), left_out, traces)


def _check(models: Mapping[str, Model], cases: Sequence[Case]) -> None:
    if not models or not cases:
        raise InputError("A comparison needs a model and a test. Choose at least one of each.")
    for case in cases:
        for name, model in models.items():
            found = model.scorer.layout.match(case.data.frame.columns)
            if absent := [tag for tag in model.tags if tag not in found]:
                raise InputError(f"{case.name} lacks tags that {name} needs: {listed(absent)}. Leave one of them out.")


def _listing(tests: list[Case]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "test": case.name,
            "kind": case.kind,
            "cause": ", ".join(case.causes),
            "onset": np.nan if case.onset is None else positions(case.data)[case.onset],
            "timed": case.data.has_real_times,
        }
        for case in tests
    )


def _judge_all(models: Mapping[str, Model], tests: list[Case], report: Progress) -> tuple[pd.DataFrame, pd.DataFrame]:
    pairs = [(number, name) for number in range(len(tests)) for name in models]
    judged = each(lambda pair: judge(*pair), ((models[name], tests[number]) for number, name in pairs))
    outcomes, traces = [], []
    for (number, name), (outcome, x, severity) in zip(pairs, judged, strict=True):
        outcomes.append({"number": number, "model": name, **asdict(outcome)})
        traces.append(np.array([x, severity], dtype=np.float32))
        report(0.1 + 0.5 * len(outcomes) / len(pairs), f"Test {number + 1} of {len(tests)}")
    table = pd.DataFrame(outcomes)
    keys = table[["number", "model"]].astype({"number": "int32", "model": "category"})
    keys = keys.iloc[np.repeat(np.arange(len(keys)), [trace.shape[1] for trace in traces])].reset_index(drop=True)
    x, severity = np.hstack(traces)
    numbers = dict.fromkeys(["delay_samples", "delay_seconds", "cause_rank"], float)
    return table.astype(numbers), keys.assign(position=x, severity=severity)


def _biases(models: Mapping[str, Model], normal: list[Case], report: Progress) -> pd.DataFrame:
    searches, rows = [], []
    for name, model in models.items() if normal else ():
        trials = sensitivity.quiet_trials(model, normal)
        for tag, spread in planning.normal_spreads(model, normal).items() if trials else ():
            searches.append((model, trials, tag, spread))
            rows.append([name, tag, model.units.get(tag) or normal[0].data.units.get(tag, "")])
    found = each(lambda search: sensitivity.smallest_bias(*search), searches)
    for done, (row, bias) in enumerate(zip(rows, found, strict=True), 1):
        row.append(bias)
        report(0.6 + 0.4 * done / len(rows), f"Smallest bias: {done} of {len(rows)}")
    return pd.DataFrame(rows, columns=["model", "tag", "unit", "smallest_bias"])
