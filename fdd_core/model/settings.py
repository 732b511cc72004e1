"""The options that every method shares."""

from dataclasses import replace

from fdd_core.errors import InputError
from fdd_core.methods import METHODS
from fdd_core.methods.base import Method
from fdd_core.methods.options import Option
from fdd_core.model.filling import FILLERS

SHARED = (
    Option("confidence", "Confidence", float, 0.99, "Share of normal samples under the limit.", low=0.8, high=0.9999),
    Option(
        "alignment",
        "Batch alignment",
        str,
        "auto",
        "Compare batches at the same point of their course (trajectory) or at the same age (clock).",
        choices=("auto", "trajectory", "clock"),
    ),
    Option("filling", "Gap filling", str, "conditional", "How a missing value is estimated.", choices=tuple(FILLERS)),
    Option(
        "limits",
        "Limits",
        str,
        "held-out",
        "The paper's limits come from the training data itself and raise many false alarms.",
        choices=("held-out", "paper"),
    ),
    Option("seed", "Random seed", int, 0, "The same seed gives the same model.", low=0, high=2**32 - 1),
)


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]


def options_of(method: type[Method]) -> tuple[Option, ...]:
    """A method's own options, then the shared ones with its defaults."""
    shared = (replace(option, default=method.defaults.get(option.name, option.default)) for option in SHARED)
    return (*method.options, *shared)
