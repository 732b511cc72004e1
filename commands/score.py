"""`fdd score`."""

import argparse
from pathlib import Path

from fdd_app.commands import check_not_an_input

from fdd_core.data.arguments import add_reading_arguments, read_from_arguments


def register(subcommands: argparse._SubParsersAction) -> None:
    text = "score data with a model"
    parser = subcommands.add_parser("score", help=text, description=f"{text.capitalize()}.")
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("data", metavar="DATA", nargs="+", help="one export, or several of one batch or tag each")
    parser.add_argument("--out", metavar="SCORES.csv", type=Path, required=True, help="the table to write")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--by-batch", action="store_true", help="write a row per finished batch instead")
    instead.add_argument("--contributions", action="store_true", help="write each tag's share of the blame instead")
    add_reading_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from fdd_core.data.export import write_csv
    from fdd_core.model.model import load

    check_not_an_input(args.out, [args.model, *args.data])
    model, data = load(args.model), read_from_arguments(args.data, args)
    if args.by_batch:
        verdicts = model.score_batches(data)
        write_csv(verdicts, args.out)
        print(f"{verdicts['abnormal'].sum()} of {len(verdicts)} batches are abnormal. Wrote {args.out}.")
        return
    scores = model.score(data)
    roles = scores.filter(["time", "batch"])
    write_csv(roles.join(model.contributions(data)) if args.contributions else scores, args.out)
    standing = scores["alarm"]
    before = (standing.groupby(scores["batch"]) if "batch" in scores else standing).shift(fill_value=False)
    raised, over = int((standing & ~before.astype(bool)).sum()), (scores["severity"] > 1).mean()
    print(f"Scored {len(scores)} samples: {over:.1%} over the limit, {raised} alarms. Wrote {args.out}.")
    if alerts := int(scores["data_alert"].sum()):
        print(f"{alerts} samples have a missing or frozen tag.")
