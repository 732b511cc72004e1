"""A table as its separate runs."""

from collections.abc import Iterator

from fdd_core.data.dataset import Dataset
from fdd_core.data.reading import Data, as_dataset

WHOLE = "all samples"


def runs_in(data: Data) -> Iterator[tuple[str, Dataset]]:
    """Each batch by name. Continuous data is one run."""
    dataset = as_dataset(data)
    if not (batches := dataset.batch_rows()):
        yield WHOLE, dataset
    for name, rows in batches.items():
        yield name, dataset.with_frame(dataset.frame.iloc[rows])
