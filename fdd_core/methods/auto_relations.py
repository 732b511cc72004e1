"""How the tags go together in each stretch of a batch, or in each operating mode."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fdd_core.methods.auto_evidence import LEVEL, pasts
from fdd_core.methods.base import Rows, State, Training
from fdd_core.methods.positions import pool
from fdd_core.methods.regression import complete
from fdd_core.stored import Stored

MOST_STRETCHES = 24
MOST_MATRIX_CELLS = 4_000_000  # fewer stretches where there are very many tags
MOST_CELLS_TO_LEARN_FROM = 4_000_000
MOST_ROWS_A_REGIME = 25_000
CLIP = 4.0  # outliers count as this many standard deviations when relations are learnt
WHOLE_BATCH_SHARE = 0.2  # of the whole batch's covariance in each stretch's
SHRINKAGE = (0.008, 0.008, 0.5)  # by channel, towards independent tags
SHRINKAGE_PER_TAG_AND_ROW = 0.1
WANDER = 0.2
SWITCH_COST = 12.0  # of a change of mode, in log likelihood
# Student-t: when many tags are off together, each one's surprise counts for less.
FREEDOM = 10.0


@dataclass(frozen=True)
class Errors:
    """Channels x samples x tags, unless noted."""

    regime: np.ndarray  # per sample: its stretch or mode
    z: np.ndarray  # samples x tags, within the mode
    channels: np.ndarray
    pull: np.ndarray  # channels times precision
    distance: np.ndarray  # squared Mahalanobis, channels x samples
    errors: np.ndarray  # each tag given all the others, in standard errors


@dataclass(frozen=True)
class Modes(Stored):
    centre: np.ndarray  # modes x tags
    spread: np.ndarray

    @classmethod
    def fit(cls, training: Training) -> Self:
        groups = [training.z[training.mode == mode] for mode in range(len(training.modes))]
        variance = np.array([group.var(axis=0) for group in groups])
        spread = np.sqrt(variance + 0.01 * variance.mean(axis=0) + 1e-6)
        return cls(np.array([group.mean(axis=0) for group in groups]), spread)

    def follow(self, rows: Rows, state: State) -> np.ndarray:
        costs = [
            np.where(rows.missing, 0, 2 * np.log1p(((rows.z - centre) / spread) ** 2 / 3) + np.log(spread)).sum(axis=1)
            for centre, spread in zip(self.centre, self.spread, strict=True)
        ]
        behind, modes = state.get("behind", [0.0] * len(costs)), []
        for row in np.transpose(costs).tolist():
            totals = [cost + lead for cost, lead in zip(row, behind, strict=True)]
            least = min(totals)
            behind = [min(total - least, SWITCH_COST) for total in totals]
            modes.append(totals.index(least))
        state["behind"] = behind
        return np.array(modes)


def _pasts(z: np.ndarray, missing: np.ndarray, mode: np.ndarray, state: State) -> np.ndarray:
    """Three channels' worth of room, with the slow level and the previous value in the last two."""
    out = np.zeros((3, *z.shape))
    pasts(z, missing, mode, state.setdefault("pasts", np.zeros((4, z.shape[1]))), out[1:])
    return out


@dataclass(frozen=True)
class Relations(Stored):
    positions: int  # 0 for continuous data
    modes: Modes | None
    carry: np.ndarray  # channels x 1 x tags: how much of its past a tag keeps
    unit: np.ndarray  # channels x 1 x tags
    precision: np.ndarray  # regimes x channels x tags x tags

    @classmethod
    def fit(cls, training: Training) -> Self:
        tags, length = len(training.tags), training.positions
        modes = Modes.fit(training) if len(training.modes) > 1 and not length else None
        stretches = max(1, min(MOST_STRETCHES, length // 3, MOST_MATRIX_CELLS // tags**2))
        count = stretches if length else len(training.modes)
        most_rows = min(MOST_CELLS_TO_LEARN_FROM // tags, MOST_ROWS_A_REGIME * count)
        step = sum(len(run.z) for run in training.runs) // most_rows + 1
        parts = []
        for number, run in enumerate(training.runs):
            mode = run.mode if modes and run.mode is not None else np.zeros(len(run.z), np.int64)
            z = (run.z - modes.centre[mode]) / modes.spread[mode] if modes else run.z
            regime, kept = run.position * count // length if length else mode, slice(number % step, None, step)
            parts.append((z[kept], _pasts(z, run.missing, mode, {})[:, kept].copy(), regime[kept]))
        z, past, regime = (
            np.concatenate(part, axis) for part, axis in zip(zip(*parts, strict=True), (0, 1, 0), strict=True)
        )
        tame_z, tame_past = z.clip(-CLIP, CLIP), past.clip(-CLIP, CLIP)
        kept = np.einsum("crt,rt->ct", tame_past, tame_z) / (np.einsum("crt,crt->ct", tame_past, tame_past) + 1e-9)
        carry = kept.clip(0, 1)[:, None]
        channels = (z - carry * past).clip(-CLIP, CLIP)
        unit = np.sqrt(np.einsum("crt,crt->ct", channels, channels) / len(z))[:, None] + 0.02
        channels = (channels / unit).clip(-CLIP, CLIP)
        return cls(length, modes, carry, unit, _precision(channels, regime, count, bool(length)))

    @cached_property
    def stiffness(self) -> np.ndarray:
        """Regimes x channels x tags: one over each tag's standard error given the others."""
        return np.sqrt(np.einsum("rctt->rct", self.precision))

    def stretch(self, position: np.ndarray) -> np.ndarray:
        return position * len(self.precision) // max(self.positions, 1)

    def errors(self, rows: Rows, state: State) -> Errors:
        z, regime = rows.z, self.stretch(rows.position)
        mode = np.zeros(len(z), np.int64)
        if self.modes:
            regime = mode = self.modes.follow(rows, state)
            z = (z - self.modes.centre[mode]) / self.modes.spread[mode]
        channels = _pasts(z, rows.missing, mode, state)
        channels *= -self.carry
        channels += z
        channels /= self.unit
        pull, errors, gappy = np.empty_like(channels), np.empty_like(channels), rows.missing.any()
        if gappy:
            channels[:, rows.missing] = np.nan
        edges = [0, *((regime[1:] != regime[:-1]).nonzero()[0] + 1).tolist(), len(z)]
        for first, end in zip(edges, edges[1:], strict=False):
            precision = self.precision[regime[first]]
            for channel in range(3 if gappy else 0):  # the conditional mean makes this the distance without them
                complete(channels[channel, first:end], precision[channel])
            np.matmul(channels[:, first:end], precision, out=pull[:, first:end])
            np.divide(pull[:, first:end], self.stiffness[regime[first]][:, None], out=errors[:, first:end])
        distance = np.vecdot(pull, channels)
        others = np.maximum(distance[:, :, None] - errors**2, 0)
        errors /= np.sqrt((others + FREEDOM) / (FREEDOM + z.shape[1] - 1))
        return Errors(regime, z, channels, pull, distance, errors)

    def fault_sizes(self, errors: Errors, row: int, suspects: np.ndarray) -> np.ndarray:
        """In z: how far the suspects lie from what the other tags imply, and the others from their centre."""
        implied = np.where(suspects, np.nan, errors.channels[LEVEL, row])[None]
        complete(implied, self.precision[errors.regime[row], LEVEL])
        sizes = errors.z[row] - np.where(suspects, (implied[0] * self.unit[LEVEL, 0]).clip(-3, 3), 0)
        return sizes * self.modes.spread[errors.regime[row]] if self.modes else sizes


def _precision(channels: np.ndarray, regime: np.ndarray, count: int, is_batch: bool) -> np.ndarray:
    groups = [channels[:, regime == index] for index in range(count)]
    sums, rows = np.array([group.mT @ group for group in groups]), np.bincount(regime, minlength=count)
    overall, share = sums.sum(axis=0) / len(regime), WHOLE_BATCH_SHARE if is_batch else 0.01
    if is_batch:
        sums, rows = pool(sums, 1), pool(rows, 1)
    rows = np.maximum(rows, 1)[:, None, None, None]
    covariance = (1 - share) * sums / rows + share * overall
    variance = np.einsum("rctt->rct", covariance)  # a view
    shrinkage = np.array(SHRINKAGE)[:, None] + SHRINKAGE_PER_TAG_AND_ROW * (channels.shape[2] / rows[..., 0]) ** 2
    variance += shrinkage * (variance + 0.2)
    if not is_batch:
        variance[:, LEVEL] += WANDER * np.array([_wander(group[LEVEL]) for group in groups])
    return np.linalg.inv(covariance)


def _wander(z: np.ndarray) -> np.ndarray:
    """Extra variance for tags that drift so slowly that training has seen but a part of their range."""
    slow = np.var([block.mean(axis=0) for block in np.array_split(z, min(5, len(z)))], axis=0) / (z.var(axis=0) + 1e-9)
    return (slow.clip(0, 1) ** 2 / (1.05 - slow.clip(0, 1))) ** 2
