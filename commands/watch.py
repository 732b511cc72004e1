"""`fdd watch`: monitor a growing file without a server."""

import argparse
from pathlib import Path
from typing import Any

from fdd_core.data.arguments import add_reading_arguments, reading_options


def register(subcommands: Any) -> None:
    parser = subcommands.add_parser(
        "watch",
        help="follow a growing file and print alarms",
        description="Follow a file or folder until Ctrl+C, and print a line of JSON for each alarm event.",
    )
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("file", type=Path, metavar="FILE", help="a growing file or a folder; it need not exist yet")
    parser.add_argument("--only-new", action="store_true", help="skip the rows that are there already")
    parser.add_argument("--once", action="store_true", help="stop at the end of the data instead of waiting for more")
    alarms = parser.add_argument_group("alarms")
    alarms.add_argument("--on-delay", type=int, metavar="N", help="samples over the limit that raise one")
    alarms.add_argument("--off-delay", type=int, metavar="N", help="samples back under it that clear one")
    alarms.add_argument("--deadband", type=float, metavar="X", help="how far under, in severity")
    alarms.add_argument("--silent-after", type=float, metavar="SECONDS", help="without data, before an alert")
    alarms.add_argument("--out-of-service", action="append", default=[], metavar="TAG", help="score it as a gap")
    add_reading_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import json
    import sys

    import fdd_core
    from fdd_core.data.profile import Profile
    from fdd_core.live.settings import UnitSettings
    from fdd_core.live.watching import watch
    from fdd_core.model.alarms import AlarmPolicy

    model, reading = fdd_core.load(args.model), reading_options(args)
    saved = Profile.load(reading.pop("profile")).to_json() if "profile" in reading else {}
    policy = {name: value for name in vars(AlarmPolicy()) if (value := getattr(args, name, None)) is not None}
    settings = UnitSettings(
        policy=AlarmPolicy(**policy),
        period=args.period,
        silent_after=args.silent_after,
        out_of_service=args.out_of_service,
    )
    for event in watch(model, args.file, saved | reading, settings, args.only_new, args.once):
        if isinstance(event, str):
            print(event, file=sys.stderr, flush=True)
        else:
            print(json.dumps(event), flush=True)
