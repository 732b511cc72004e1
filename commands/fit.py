"""`fdd fit`."""

import argparse
import sys

from fdd_app.commands import check_not_an_input

from fdd_core.data.arguments import add_reading_arguments, read_from_arguments
from fdd_core.errors import InputError


def register(subcommands: argparse._SubParsersAction) -> None:
    parser = subcommands.add_parser("fit", help="fit a model on normal data", description="Fit a model on normal data.")
    parser.add_argument("data", metavar="DATA", nargs="+", help="one export, or several of one batch or tag each")
    parser.add_argument("--out", metavar="MODEL", required=True, help="the model file to write")
    parser.add_argument("--method", metavar="NAME", default="auto", help="`fdd methods` lists them (default: auto)")
    parser.add_argument("--tags", metavar="TAG", nargs="+", help="use only these tags")
    parser.add_argument("--batches", metavar="BATCH", nargs="+", help="use only these batches")
    quality = parser.add_mutually_exclusive_group()
    quality.add_argument("--quality", metavar="COLUMN", nargs="+", help="the quality columns of DATA")
    quality.add_argument("--quality-table", metavar="FILE", help="qualities with one row per batch")
    parser.add_argument("--components", metavar="N", help="the size of a PCA method")
    parser.add_argument("--option", metavar="NAME=VALUE", action="append", default=[], help="see `fdd methods`")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the held-out refits on this Dask cluster")
    add_reading_arguments(parser)
    parser.set_defaults(run=run)
    subcommands.add_parser("methods", help="list the methods and their options").set_defaults(run=list_methods)


def run(args: argparse.Namespace) -> None:
    from fdd_core.methods.options import resolve
    from fdd_core.model.fitting import fit
    from fdd_core.model.settings import method_named, options_of
    from fdd_core.parallel import cluster

    check_not_an_input(args.out, [*args.data, *filter(None, [args.quality_table])])
    if unnamed := [option for option in args.option if "=" not in option]:
        raise InputError(f"The option {unnamed[0]!r} has no value. Write it as NAME=VALUE.")
    given = dict(option.split("=", 1) for option in args.option)
    given |= {"components": args.components} if args.components else {}
    options = resolve(options_of(method_named(args.method)), given)
    data = read_from_arguments(args.data, args)
    with cluster(args.scheduler):
        quality = args.quality or args.quality_table
        model = fit(data, args.method, quality, tags=args.tags, batches=args.batches, progress=_show, **options)
    model.save(args.out)
    summary = model.summary
    learnt = f"{len(summary['batches'])} batches" if model.is_batch else f"{summary['samples']} rows"
    low, high = summary["false_alarm_range"]
    print(f"Fitted {args.method} on {learnt} and {len(model.tags)} tags, and wrote {args.out}.")
    print(f"Expect {summary['false_alarm_rate']:.1%} of new normal samples over the limit ({low:.1%} to {high:.1%}).")
    for name, tag in summary["odd_batches"].items():
        print(f"Batch {name} is odd in {tag}" + (", and was left out." if name in summary["left_out_batches"] else "."))
    if summary["upset_tags"]:
        print(f"That counts one-off upsets in {', '.join(summary['upset_tags'])}. Leave out those tags or times.")
    for tag, count in summary["wild_readings"].items():
        print(f"Wild readings of {tag} that were left out: {count}.")
    if summary["empty_tags"]:
        print(f"Left out for having no values: {', '.join(summary['empty_tags'])}.")


def _show(fraction: float, text: str) -> None:
    print(f"{fraction:4.0%} {text}", file=sys.stderr)


def list_methods(args: argparse.Namespace) -> None:
    from fdd_core.methods import METHODS
    from fdd_core.model.settings import SHARED

    groups = {f"{name}: {method.purpose}": method.options for name, method in METHODS.items()}
    for heading, options in (groups | {"Every method:": SHARED}).items():
        print(heading)
        for option in options:
            print(f"    {option.name} ({option.allowed}): {option.help}")
