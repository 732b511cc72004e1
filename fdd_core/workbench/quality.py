"""The end quality of a running batch, learnt from one row of lab results for each finished one."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import IO, Self

import numpy as np
import pandas as pd
from scipy import special

from fdd_core.data.reading import Data, as_dataset
from fdd_core.errors import InputError
from fdd_core.model import file
from fdd_core.model.fitting import Progress
from fdd_core.model.layout import listed
from fdd_core.model.model import Model
from fdd_core.model.replay import Replay
from fdd_core.stored import Stored
from fdd_core.workbench.profiles import SEGMENTS, profile_of, segment_of
from fdd_core.workbench.relevance import RelevanceFit, waves
from fdd_core.workbench.runs import runs_in

LEVEL = 0.9
FEWEST_RESULTS = 10
MOST_RESULTS = 300  # the latest; more add little but time
MOST_QUALITIES = 50
FOLDS = 8


def lab_table(results: Data) -> pd.DataFrame:
    """Batches x qualities, from a table with a batch column. A batch that was tested again keeps its last result."""
    dataset = as_dataset(results)
    if "batch" not in dataset.frame:
        raise InputError("Lab results are matched by batch, and this table has no batch column. Name one 'batch'.")
    table = dataset.frame.groupby("batch", sort=False)[dataset.tags].last().select_dtypes("number")
    table = table.astype(float).replace([np.inf, -np.inf], np.nan).dropna(axis=1, how="all")
    if not 0 < table.shape[1] <= MOST_QUALITIES:
        raise InputError(
            f"Lab results need from 1 to {MOST_QUALITIES} columns of numbers, and this table has {table.shape[1]}. "
            "Give one row a batch and one column a quality."
        )
    return table


@dataclass(frozen=True)
class QualityForecast(Stored):
    """One quality. Each array has an entry for every twentieth of the batch."""

    fits: list[RelevanceFit]
    reach: np.ndarray  # half an interval, in the fit's standard deviations, as held-out batches needed it
    error: np.ndarray  # root mean square, held out
    skill: np.ndarray  # Q2: the share of the variance that was predicted, held out
    batches: list[str]
    measured: np.ndarray
    held_out: np.ndarray  # each batch's prediction at its end, by a fit that did not see it

    @classmethod
    def learn(cls, profiles: np.ndarray, results: pd.Series) -> Self:
        measured, count = results.to_numpy(float), len(results)
        fold = np.arange(count) % FOLDS
        fits, predicted, spread = [], np.empty((SEGMENTS, count)), np.empty((SEGMENTS, count))
        for done in range(SEGMENTS):
            inputs = waves(profiles[:, : done + 1])
            fits.append(RelevanceFit.learn(inputs, measured))
            for out in (fold == number for number in range(FOLDS)):
                without = RelevanceFit.learn(inputs[~out], measured[~out])
                predicted[done, out], spread[done, out] = without.predict(inputs[out])
        misses = predicted - measured
        reach = special.stdtrit(count - 1, (1 + LEVEL) / 2) * np.sqrt(((misses / spread) ** 2).mean(axis=1))
        error = np.sqrt((misses**2).mean(axis=1))
        return cls(fits, reach, error, 1 - error**2 / measured.var(), list(results.index), measured, predicted[-1])

    @property
    def least_skill(self) -> float:
        """Few batches can show some skill by luck."""
        return 0.1 + 5 / len(self.batches)

    @property
    def usable(self) -> np.ndarray:
        """Skill that is gone by the end of the batch was luck too."""
        return (self.skill >= self.least_skill) & (self.skill[-1] >= self.least_skill)

    def along(self, profile: np.ndarray, everywhere: bool = False) -> np.ndarray:
        """Predicted, low and high after 0, 1, 2... segments."""
        table = np.full((SEGMENTS + 1, 3), np.nan)
        for done in np.flatnonzero(self.usable | everywhere):
            (mean,), (spread,) = self.fits[done].predict(waves(profile[None, : done + 1]))
            table[done + 1] = mean + self.reach[done] * spread * np.array([0, -1, 1])
        return table


@dataclass(frozen=True)
class EndQuality(Stored):
    model: str  # the id of the model whose deviations it reads
    qualities: dict[str, QualityForecast]

    @classmethod
    def fit(cls, model: Model, data: Data, results: Data, progress: Progress | None = None) -> Self:
        """Learn from the batches of `data` that have a row in `results`. Off-specification batches teach it most."""
        table = lab_table(results)
        profiles = {name: profile_of(model.replay(run)) for name, run in runs_in(data) if name in table.index}
        return cls.from_profiles(model, profiles, table, progress)

    @classmethod
    def from_profiles(
        cls, model: Model, profiles: Mapping[str, np.ndarray], table: pd.DataFrame, progress: Progress | None = None
    ) -> Self:
        if not model.is_batch:
            raise InputError("End quality needs a batch model. Cut the data into batches and fit one.")
        qualities = {}
        for number, (name, column) in enumerate(table.reindex(list(profiles)).items()):
            results = column.dropna().tail(MOST_RESULTS)
            if progress:
                progress(number / table.shape[1], f"Learning {name}")
            if len(results) >= FEWEST_RESULTS and results.nunique() > 1:
                qualities[str(name)] = QualityForecast.learn(np.array([profiles[b] for b in results.index]), results)
        if not qualities:
            raise InputError(
                f"End quality needs results that vary for at least {FEWEST_RESULTS} batches, and "
                f"{len(table.index.intersection(list(profiles)))} of the batches have a result. Check that the lab's "
                f"names ({listed(list(table.index), 3)}) are spelt like those in the data, or add results."
            )
        return cls(model.id, qualities)

    def predict(self, replay: Replay, finished: bool = False, everywhere: bool = False) -> dict[str, pd.DataFrame]:
        """For each quality, a row per sample: `predicted`, and `low` and `high` of the 90% interval.

        Rows are NaN where held-out batches showed no skill, unless `everywhere`. A row rests on its past alone;
        with `finished`, the last one takes in the batch's last segment.
        """
        if replay.model.id != self.model:
            raise InputError("This end-quality predictor was learnt with another model. Learn it again for this one.")
        profile, done = profile_of(replay), segment_of(replay)
        done[-1] += finished
        return {
            name: pd.DataFrame(
                forecast.along(profile, everywhere)[done], replay.frame.index, ["predicted", "low", "high"]
            )
            for name, forecast in self.qualities.items()
        }

    def save(self, path: str | PathLike) -> None:
        file.write(self, path)

    @classmethod
    def load(cls, path: str | PathLike | IO[bytes]) -> Self:
        if not isinstance(predictor := file.read(path), cls):
            raise InputError(f"{path} holds no end-quality predictor. Choose the file that `save` wrote.")
        return predictor


@dataclass(frozen=True)
class Specification:
    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise InputError("The lower specification limit must be below the upper one. Correct one of them.")

    def judge(self, low: float, high: float) -> str | None:
        """Whether an interval lies "within", "outside" or "across" the limits; None where there are none."""
        if self.low is None and self.high is None:
            return None
        floor, ceiling = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        return (
            "within" if floor <= low and high <= ceiling else "outside" if high < floor or low > ceiling else "across"
        )
