"""The command-line options that say how to read a file. Light to import, so that `fdd --help` is quick."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fdd_core.data.dataset import Dataset

_SETTINGS = ("day_first", "timezone", "encoding", "separator", "decimal", "header_line", "period", "files", "sheet")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the data", "All are worked out from the file unless you give them.")
    order = group.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_const", const=True, help="04/03 is the 4th of March")
    order.add_argument("--month-first", action="store_const", const=False, dest="day_first", help="it is April 3rd")
    group.add_argument("--timezone", metavar="ZONE", help="the zone of the file's times, such as Europe/Berlin")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    group.add_argument("--separator", metavar="CHARACTER", help="between the cells of a line")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: a point or a comma")
    group.add_argument("--header-line", type=int, metavar="N", help="the line with the column names; 0 for none")
    group.add_argument("--period", type=float, metavar="SECONDS", help="put the tags on a grid with this step")
    group.add_argument("--files", choices=["batches", "tags", "pieces"], help="what each of several files holds")
    group.add_argument("--sheet", metavar="NAME", help="the one sheet of a workbook to read")
    group.add_argument("--profile", type=Path, metavar="FILE", help="saved settings; the options above win over it")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `fdd_core.read` that the user gave."""
    return {name: value for name in (*_SETTINGS, "profile") if (value := getattr(args, name)) is not None}


def read_from_arguments(path: Any, args: argparse.Namespace) -> "Dataset":
    """Read a file, a folder or a list of them."""
    from fdd_core.data.reading import read

    return read(path, **reading_options(args))
