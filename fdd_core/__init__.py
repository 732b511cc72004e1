"""Fault detection and diagnosis: read an export, fit a model on normal data, score new data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fdd_core.errors import InputError

if TYPE_CHECKING:
    from fdd_core.data.dataset import Dataset
    from fdd_core.data.reading import read
    from fdd_core.model.alarms import AlarmPolicy
    from fdd_core.model.fitting import fit
    from fdd_core.model.model import Model, load

__all__ = ["AlarmPolicy", "Dataset", "InputError", "Model", "fit", "load", "read"]

# Imported on first use, so that `fdd --help` does not wait for pandas and numba.
_HOMES = {
    "AlarmPolicy": "model.alarms",
    "Dataset": "data.dataset",
    "Model": "model.model",
    "fit": "model.fitting",
    "load": "model.model",
    "read": "data.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fdd_core' has no attribute {name!r}")
    return getattr(import_module(f"fdd_core.{_HOMES[name]}"), name)
