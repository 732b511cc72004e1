"""The default method: each tag is checked against the others and against its own past, at several speeds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fdd_core.methods import auto_evidence as signs
from fdd_core.methods.auto_evidence import CHANGE, JUMP, LEVEL, remember
from fdd_core.methods.auto_relations import Errors, Relations
from fdd_core.methods.auto_units import units
from fdd_core.methods.auto_verdict import Outlines
from fdd_core.methods.base import Method, Options, Rows, Scores, State, Statistic, Training, View
from fdd_core.methods.quantiles import quantile

WEIGHTS = (0.7, 0.7, 1.0, 0.7, 0.7)  # of the five signs
CHANNEL_OF_SIGN = [LEVEL, CHANGE, LEVEL, CHANGE, JUMP]
MOST_ROWS_FOR_UNITS = 6000
MOST_CAUSES = 3


def _worst(evidence: np.ndarray) -> np.ndarray:
    """Mostly the worst tag's evidence, and somewhat more when several are nearly as bad."""
    squared = evidence * evidence
    return np.vecdot(squared, squared) ** 0.25


@dataclass(frozen=True)
class Auto(Method):
    name = "auto"
    title = "Automatic"
    purpose = "Recommended. Nothing to tune; copes with few batches, several grades, gaps and odd batches."
    statistics = (
        Statistic("sudden", "Sudden change"),
        Statistic("gradual", "Drift or noise"),
        Statistic("T2", "All tags together (T²)", leniency=10),
    )
    views = (View("cause", "Most likely cause"), View("SPE", "SPE"), View("T2", "T²", adds_up_to="T2"))
    uses_modes = leaves_out_odd = alarms_when_stuck = True
    most_spread = 0.5

    relations: Relations
    outlines: Outlines | None
    # From held-out runs:
    jitter: np.ndarray  # channels x tags: the errors' noise from sample to sample
    weights: np.ndarray  # signs x stretches x tags

    @classmethod
    def fit(cls, training: Training, options: Options) -> Self:
        tags, outlines = len(training.tags), Outlines.fit(training) if training.positions else None
        return cls(Relations.fit(training), outlines, np.ones((3, tags)), np.ones((5, 1, tags)))

    def inner(self, rows: Rows) -> np.ndarray:
        return self.relations.errors(rows, {}).errors.transpose(1, 0, 2)

    def tune(self, runs: list[Rows], inner: list[np.ndarray], options: Options) -> dict[str, Any]:
        step = sum(map(len, inner)) // MOST_ROWS_FOR_UNITS + 1
        steps = np.abs(np.concatenate([errors[1::step] - errors[:-1:step] for errors in inner]))
        jitter = quantile(steps, 0.9)[0] / 2.33 + 0.05
        jumps = np.concatenate([errors[::step, JUMP] for errors in inner])
        jitter[JUMP] = np.sqrt(np.minimum(jumps**2, 25).mean(axis=0)) + 0.05
        sizes, stretches = [], []
        for number, (run, errors) in enumerate(zip(runs, inner, strict=True)):
            kept = slice(min(number % step, len(errors) - 1), None, step)
            sizes.append(np.abs(_signs(np.ascontiguousarray(errors.swapaxes(0, 1)), run.missing, jitter, {})[:, kept]))
            stretches.append(self.relations.stretch(run.position[kept]))
        unit = units(sizes, np.concatenate(stretches), len(self.relations.precision) if self.outlines else 1)
        return {"jitter": jitter, "weights": np.array(WEIGHTS)[:, None, None] / unit}

    def score(self, rows: Rows, state: State) -> Scores:
        errors = self.relations.errors(rows, state)
        signed = _signs(errors.errors, rows.missing, self.jitter, state)
        sizes = np.abs(signed)
        weights = self.weights[:, errors.regime] if self.weights.shape[1] > 1 else self.weights
        sizes *= weights
        sudden, evidence = sizes[signs.LEVEL_NOW] + sizes[signs.CHANGE_NOW], sizes.sum(axis=0)

        def explain(view: str) -> np.ndarray:
            if view == "T2":
                return errors.pull[LEVEL] * errors.channels[LEVEL]
            if view == "SPE":
                return (errors.pull[LEVEL] / self.relations.stiffness[errors.regime, LEVEL]) ** 2
            return self._causes(signed, weights, errors)

        modes = self.relations.modes
        return Scores(
            {"sudden": _worst(sudden), "gradual": _worst(evidence), "T2": errors.distance[LEVEL]},
            explain,
            mode=errors.regime if modes else None,
            normal=(modes.centre[errors.regime], modes.spread[errors.regime]) if modes else None,
            evidence=1.2 * sudden + 0.36 * evidence,  # about 1.75 at the edge of normal, as the shared count expects
            fault_sizes=lambda row, suspects: self.relations.fault_sizes(errors, row, suspects),
        )

    def _causes(self, signed: np.ndarray, weights: np.ndarray, errors: Errors) -> np.ndarray:
        """A faulty tag makes its relatives look wrong too. Take the worst, remove its echo from them, and repeat."""
        rows, regime = np.arange(len(errors.z)), errors.regime
        favour = 1 + 0.1 * np.log1p(errors.z**2)  # of two tags that only disagree, the one that left its band
        stiffness, left = self.relations.stiffness[regime], signed.copy()
        found = np.zeros(errors.z.shape, bool)
        for _ in range(MOST_CAUSES):
            worst = np.where(found, -1, (np.abs(left) * weights).sum(axis=0) * favour).argmax(axis=1)
            found[rows, worst] = True
            echo = self.relations.precision[regime, :, worst] / stiffness / stiffness[rows, :, worst][:, :, None]
            echo = echo.transpose(1, 0, 2)[CHANNEL_OF_SIGN]
            echo[signs.NOISE] **= 2
            rest = left - echo * left[:, rows, worst][:, :, None]
            left = np.where(found, left, rest.clip(np.minimum(left, 0), np.maximum(left, 0)))
        blame = ((np.abs(left) * weights).sum(axis=0) * favour) ** 2
        return blame / (1 + blame.max(axis=1, keepdims=True) / 25) ** 0.8  # so that no one sample outweighs a fault

    def judge(self, rows: Rows) -> dict[str, float] | None:
        return {"distance": self.outlines.distance(rows)} if self.outlines else None

    def describe(self) -> dict[str, Any]:
        modes = self.relations.modes
        return {"normal_by_mode": [modes.centre.tolist(), modes.spread.tolist()]} if modes else {}


def _signs(errors: np.ndarray, missing: np.ndarray, jitter: np.ndarray, state: State) -> np.ndarray:
    if jitter.shape != (3, missing.shape[1]):
        raise ValueError("the parts of the model differ in their tags")
    out = np.empty((5, *missing.shape))
    remember(errors, missing, jitter, state.setdefault("signs", np.zeros((6, missing.shape[1]))), out)
    return out
