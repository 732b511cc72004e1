"""`fdd backtest`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fdd_app.commands import check_not_an_input

from fdd_core.data.arguments import add_reading_arguments, read_from_arguments
from fdd_core.errors import InputError

if TYPE_CHECKING:
    from fdd_core.workbench.backtest import PastRun

COUNTS = ["runs", "not tested", "gained", "lost", "kept"]
COLUMNS = ["model", "unit", "run", "change", "row", "time", "severity", "earlier_by", "sentence", "trained_on"]


def register(subcommands: argparse._SubParsersAction) -> None:
    parser = subcommands.add_parser(
        "backtest",
        help="show the alarms that new models would gain and lose",
        description="Run models over units' history, and count the alarms each gains and loses against the first.",
    )
    parser.add_argument("old", metavar="OLD", type=Path, help="the model file in use")
    parser.add_argument("new", metavar="NEW", type=Path, nargs="+", help="model files to compare with it")
    history = parser.add_mutually_exclusive_group(required=True)
    history.add_argument("--data", metavar="FILE", type=Path, nargs="+", help="an export, or a folder, for each unit")
    history.add_argument("--workspace", metavar="DIR", type=Path, help="use what this workspace's units have recorded")
    parser.add_argument("--units", metavar="NAME", nargs="+", help="only these units of the workspace")
    parser.add_argument("--out", metavar="ALARMS.csv", type=Path, help="list every alarm in this file")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_reading_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from collections import Counter, defaultdict

    import pandas as pd

    from fdd_core.data.export import write_csv
    from fdd_core.model.model import load
    from fdd_core.parallel import cluster
    from fdd_core.workbench.backtest import backtest

    paths, alarms, problems = [args.old, *args.new], [], dict[str, str]()
    if args.out:
        check_not_an_input(args.out, [*paths, *(args.data or ())])
    counts: dict[tuple[str, str], Counter] = defaultdict(Counter)
    models, history = [load(path) for path in paths], _from_files(args) if args.data else _from_workspace(args)
    with cluster(args.scheduler):
        for outcome in backtest(models, history):
            where = {"model": str(paths[outcome.model]), "unit": outcome.unit, "run": outcome.run}
            done = "not tested" if outcome.problem else "runs"
            counts[where["model"], outcome.unit].update([done, *(change.change for change in outcome.changes)])
            alarms += [
                where | vars(it) | {"row": it.row + 1, "trained_on": outcome.trained_on} for it in outcome.changes
            ]
            problems |= {outcome.unit: outcome.problem} if outcome.problem else {}
    if not any(own["runs"] for own in counts.values()):
        raise InputError(next(iter(problems.values()), "There is no finished run to test on. Choose other history."))
    for unit, problem in problems.items():
        print(f"{unit}: {problem}", file=sys.stderr)
    rows = [(*where, *(own[name] for name in COUNTS)) for where, own in counts.items()]
    print(f"Against {args.old}:\n{pd.DataFrame(rows, columns=['model', 'unit', *COUNTS]).to_string(index=False)}")
    if args.out:
        write_csv(pd.DataFrame(alarms, columns=COLUMNS), args.out)


def _from_files(args: argparse.Namespace) -> Iterator["PastRun"]:
    from fdd_core.workbench.backtest import PastRun
    from fdd_core.workbench.runs import pieces_of

    for path in args.data:
        yield from (PastRun(str(path), name, data) for name, data in pieces_of(read_from_arguments(path, args)))


def _from_workspace(args: argparse.Namespace) -> Iterator["PastRun"]:
    from fdd_core.live import units
    from fdd_core.model.layout import listed
    from fdd_core.workbench.store.sources import UnitSource
    from fdd_core.workspace.workspace import DATABASE, Workspace

    if not (args.workspace / DATABASE).is_file():
        raise InputError(f"{args.workspace} is no workspace. Give the folder that `fdd serve` uses.")
    workspace = Workspace(args.workspace)
    ids = {name: unit_id for unit_id, name in units.names(workspace).items()}
    if unknown := [name for name in args.units or () if name not in ids]:
        raise InputError(f"The workspace has no unit {listed(unknown)}. It has {listed(list(ids), 20) or 'none'}.")
    for name in args.units or ids:
        yield from UnitSource(workspace, ids[name]).past()[1]
