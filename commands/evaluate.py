"""`fdd evaluate`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from fdd_app.commands import check_not_an_input

from fdd_core.data.arguments import add_reading_arguments, read_from_arguments
from fdd_core.errors import InputError

if TYPE_CHECKING:
    from fdd_core.evaluation.cases import Case
    from fdd_core.evaluation.comparison import Comparison


def register(subcommands: argparse._SubParsersAction) -> None:
    parser = subcommands.add_parser(
        "evaluate",
        help="compare models on test data",
        description="Compare models on the same tests. Whatever any of them was trained on is left out.",
    )
    parser.add_argument("models", metavar="MODEL", nargs="+", type=Path, help="model files")
    parser.add_argument("--data", metavar="FILE", nargs="+", type=Path, required=True, help="normal unless --faulty")
    parser.add_argument(
        "--faulty",
        metavar=("RUN", "FROM [TAG]"),
        nargs="+",
        action="append",
        default=[],
        help="a faulty batch, or file of continuous data; its start (14:30, 25min or a sample number); its true causes",
    )
    parser.add_argument("--add", metavar="KIND", nargs="+", default=[], help="add faults: step, ramp, noise, stuck")
    parser.add_argument("--add-to", metavar="TAG", nargs="+", default=[], help="the tags to add them to (default: all)")
    parser.add_argument("--size", type=float, default=4, help="of added faults, in standard deviations (default: 4)")
    parser.add_argument("--out", metavar="FOLDER", type=Path, help="write summary.csv, tests.csv and biases.csv there")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the tests on this Dask cluster")
    add_reading_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from fdd_core.data.export import write_csv
    from fdd_core.evaluation.comparison import TABLES, compare
    from fdd_core.model.model import load
    from fdd_core.parallel import cluster

    files = {name: args.out / f"{name}.csv" for name in TABLES if args.out}
    for file in files.values():
        check_not_an_input(file, [*args.models, *args.data])
        args.out.mkdir(parents=True, exist_ok=True)
    models = {name: load(path) for name, path in _named(args.models).items()}
    cases, shown = _cases(args), set()

    def show(fraction: float, text: str) -> None:
        if int(10 * fraction) not in shown:
            shown.add(int(10 * fraction))
            print(f"{fraction:4.0%} {text}", file=sys.stderr)

    with cluster(args.scheduler):
        comparison = compare(models, cases, args.add, args.size, args.add_to, show)
    _print(comparison)
    for name, file in files.items():
        write_csv(comparison.tables[name], file)


def _named(paths: list[Path]) -> dict[str, Path]:
    """By the file's name, or by its whole path where two share a name."""
    names = [path.name for path in paths]
    return {path.name if names.count(path.name) == 1 else str(path): path for path in paths}


def _cases(args: argparse.Namespace) -> list["Case"]:
    from fdd_core.evaluation.cases import Mark, cases_of
    from fdd_core.model.layout import listed

    files = _named(args.data)
    aliases = {str(path): name for name, path in files.items()}
    marks = {aliases.get(str(Path(run)), run): Mark("".join(rest[:1]), tuple(rest[1:])) for run, *rest in args.faulty}
    cases = [case for name, path in files.items() for case in cases_of(read_from_arguments(path, args), name, marks)]
    names = [case.name for case in cases]
    for name in marks:
        if name not in names:
            raise InputError(
                f"There is no batch or continuous file {name!r} to mark. Choose among {listed(names, 20)}."
            )
        if names.count(name) > 1:
            raise InputError(f"Several files have a batch {name!r}. Rename one, or evaluate the files one at a time.")
    return cases


def _print(comparison: "Comparison") -> None:
    from fdd_core.evaluation import wording
    from fdd_core.model.layout import listed

    print(wording.summary_table(comparison.summary).to_string(index=False), end="\n\n")
    if len(comparison.biases):
        print("Smallest bias caught")
        print(wording.bias_table(comparison.biases).to_string(), end="\n\n")
    if comparison.left_out:
        print(f"Training data was left out of the tests: {listed(list(comparison.left_out))}.")
    print(comparison.advice)
