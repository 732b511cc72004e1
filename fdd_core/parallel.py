"""Independent pieces of work run through joblib: on local cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from fdd_core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(function: Callable[[Item], Result], items: Iterable[Item], workers: int = -1) -> Iterator[Result]:
    """`function` of each item, in order, as they finish. Threads suffice: the inner loops release the GIL."""
    from joblib import Parallel, delayed

    return Parallel(n_jobs=workers, prefer="threads", return_as="generator")(delayed(function)(item) for item in items)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Within the block, `each` runs on the Dask cluster at this address; None keeps to this machine."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError('A scheduler needs Dask. In the checkout, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}). Check the address.") from None
    with client, parallel_config(backend="dask"):
        yield
