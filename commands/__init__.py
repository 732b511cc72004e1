"""Subcommands of `fdd`. Each module has `register(subcommands)`, and each parser sets `run`."""

from collections.abc import Iterable
from pathlib import Path

from fdd_core.errors import InputError


def check_not_an_input(out: Path | str, inputs: Iterable[Path | str]) -> None:
    if Path(out).resolve() in {Path(path).resolve() for path in inputs}:
        raise InputError(f"{out} is one of the inputs, and would be lost. Give --out another name.")
