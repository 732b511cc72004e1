"""The Braatz group's Tennessee Eastman runs, with the tags that the methods' figures use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fdd_core
from fdd_core.model.model import Model

ONSET = 160
DETECTABLE = [fault for fault in range(1, 22) if fault not in (3, 9, 15)]
QUALITY_COLUMNS = {"mcnn": slice(34, 35), **dict.fromkeys(["hcns", "dlngm", "cni-pls"], slice(34, 40))}


class Tennessee:
    """The tags are XMEAS 1-22 and XMV 1-11. Quality is XMEAS 35 for mcnn, and XMEAS 35-40 for the HCnS family."""

    def __init__(self, folder: Path) -> None:
        self.training = fdd_core.read(folder / "d00.csv.gz").frame
        self.columns = list(self.training.columns)
        self.tags = self.columns[:22] + self.columns[41:]
        self.runs = [pd.read_csv(folder / f"d{number:02d}_te.csv.gz")[self.tags] for number in range(22)]

    def fit(self, method: str, **options: Any) -> Model:
        quality = self.columns[QUALITY_COLUMNS.get(method, slice(0))]
        return fdd_core.fit(self.training, method, quality, tags=self.tags, **options)

    def rates(
        self,
        model: Model,
        flagged: Callable[[pd.DataFrame], pd.Series] = lambda scores: scores["severity"] > 1,
        prepare: Callable[[pd.DataFrame], pd.DataFrame] = lambda run: run,
        faults: list[int] = DETECTABLE,
    ) -> tuple[float, float]:
        """The shares of normal and of faulty samples that are flagged."""
        normal, *faulty = (flagged(model.score(prepare(self.runs[number]))) for number in [0, *faults])
        return float(normal.mean()), float(np.mean([flags[ONSET:] for flags in faulty]))

    def named_first(self, model: Model, view: str) -> float:
        """The share of samples in which a bias of 5 standard deviations, on each tag in turn, is ranked first."""
        normal, spread = self.runs[0][:200], self.training.std()
        blame = {
            tag: model.contributions(normal.assign(**{tag: normal[tag] + 5 * spread[tag]}), view) for tag in self.tags
        }
        return float(np.mean([parts.idxmax(axis=1) == tag for tag, parts in blame.items()]))
