"""Options are declared once; the fit form, the command line and validation all follow from that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from fdd_core.errors import InputError

_SWITCH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Option:
    name: str
    label: str
    kind: type  # int, float, bool or str
    default: Any  # None: chosen from the data
    help: str
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()

    def check(self, value: Any) -> Any:
        """The value as this option's kind; text, as a command line gives it, is converted."""
        try:
            checked: Any = _SWITCH[str(value).lower()] if self.kind is bool else self.kind(value)
            fits = self.kind is not int or checked == float(value)
        except (KeyError, TypeError, ValueError, OverflowError):
            checked, fits = None, False
        fits = fits and (not self.choices or checked in self.choices)
        if fits and (self.low is None or checked >= self.low) and (self.high is None or checked <= self.high):
            return checked
        raise InputError(f"The option {self.name} cannot be {value!r}. Give {self.allowed}.")

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        kind = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}[self.kind]
        low = "" if self.low is None else f" from {self.low:g}"
        return kind + low + ("" if self.high is None else f" up to {self.high:.10g}")


def resolve(declared: Iterable[Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every declared option, checked where it was given and at its default otherwise."""
    known = {option.name: option for option in declared}
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"This method has no option {unknown[0]!r}. Its options are {', '.join(known)}.")
    return {
        name: option.default if given.get(name) is None else option.check(given[name]) for name, option in known.items()
    }
