"""`fdd inspect`: what an export holds, as FDD reads it."""

import argparse
import json
from pathlib import Path

from fdd_core.data.arguments import add_reading_arguments, reading_options


def register(subcommands: argparse._SubParsersAction) -> None:
    purpose = "Read an export and say what it holds, what became a gap and what was left out."
    parser = subcommands.add_parser("inspect", help="show how an export is read", description=purpose)
    parser.add_argument("data", metavar="DATA", nargs="+", help="files, a folder or a .zip")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the table as read, as .csv or .parquet")
    parser.add_argument("--save-profile", type=Path, metavar="FILE", help="write the settings, for --profile")
    add_reading_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import pandas as pd

    from fdd_core.data.export import write_csv
    from fdd_core.data.health import health_of
    from fdd_core.data.profile import LAYOUTS
    from fdd_core.data.reading import read_export
    from fdd_core.errors import InputError

    for target in filter(None, (args.out, args.save_profile)):
        if target.exists() and any(Path(it).exists() and target.samefile(it) for it in args.data):
            raise InputError(f"{target} is the file being read. Write to another name.")
    export = read_export(args.data, **reading_options(args))
    dataset, frame = export.dataset, export.dataset.frame
    print(*export.report.sentences(), f"Layout: {LAYOUTS[str(export.profile.layout)].lower()}.", sep="\n")
    print(f"Result: {len(frame):,} rows, {len(dataset.tags):,} tags, {len(dataset.batch_rows()):,} batches.")
    if dataset.period:
        print(f"From {frame['time'].min()} to {frame['time'].max()}, a row every {dataset.period:g} s.")
    rows = [
        {
            "tag": tag.tag,
            "unit": dataset.units.get(tag.tag, ""),
            "values": tag.values,
            "coverage": f"{tag.coverage:.1%}",
            "became gaps": sum(export.report.gaps.get(tag.tag, {}).values()),
            "concern": tag.concern,
        }
        for tag in health_of(dataset)
    ]
    print("", pd.DataFrame(rows).to_string(index=False), sep="\n")
    if args.out and args.out.suffix.lower() == ".parquet":
        frame.to_parquet(args.out, index=False)
    elif args.out:
        write_csv(frame, args.out)
    if args.save_profile:
        args.save_profile.write_text(json.dumps(export.profile.to_json(), indent=2), encoding="utf-8")
