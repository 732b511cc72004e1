"""`fdd report`."""

import argparse
from pathlib import Path

from fdd_app.commands import check_not_an_input

from fdd_core.data.arguments import add_reading_arguments, read_from_arguments
from fdd_core.errors import InputError


def register(subcommands: argparse._SubParsersAction) -> None:
    about = "write a printable HTML report of a model, or of data as the model judges it"
    parser = subcommands.add_parser("report", help=about, description=f"W{about[1:]}.")
    parser.add_argument("model", metavar="MODEL", type=Path, help="a model file")
    parser.add_argument("data", metavar="DATA", nargs="*", type=Path, help="without it, the report is of the model")
    parser.add_argument("--out", metavar="REPORT.html", type=Path, required=True, help="the file to write")
    parser.add_argument("--batch", metavar="NAME", help="report on this batch of DATA alone")
    add_reading_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from fdd_core.model.layout import listed
    from fdd_core.model.model import load
    from fdd_core.workbench.runs import runs_in
    from fdd_web.reports.batch import data_report
    from fdd_web.reports.model import model_report

    check_not_an_input(args.out, [args.model, *args.data])
    if args.batch and not args.data:
        raise InputError("--batch chooses among the batches of DATA. Name the data file too.")
    model, origin = load(args.model), {"Model": args.model.name}
    if args.data:
        data = read_from_arguments(args.data, args)
        if args.batch:
            if args.batch not in (runs := dict(runs_in(data))):
                raise InputError(f"The data has no batch {args.batch!r}. It has {listed(list(runs))}.")
            data = runs[args.batch]
        report = data_report(model, data, origin | {"Data": listed([path.name for path in args.data])})
    else:
        report = model_report(args.model.stem, model, origin)
    args.out.write_text(report.html(), encoding="utf-8")
    print(f"Wrote {args.out}.")
