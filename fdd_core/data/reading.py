"""Exports in, Dataset out."""

from os import PathLike

import pandas as pd

from fdd_core.data.dataset import Dataset

Data = Dataset | pd.DataFrame | str | PathLike


def read(path: str | PathLike) -> Dataset:
    return Dataset.from_frame(pd.read_csv(path))


def as_dataset(data: Data) -> Dataset:
    if isinstance(data, Dataset):
        return data
    return Dataset.from_frame(data) if isinstance(data, pd.DataFrame) else read(data)
