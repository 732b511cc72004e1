"""`fdd backup`: a consistent copy of a workspace."""

import argparse
from pathlib import Path
from typing import Any


def register(subcommands: Any) -> None:
    parser = subcommands.add_parser(
        "backup",
        help="copy a workspace, also while the server runs",
        description="Copy a workspace as it is at one moment. To restore, serve the copy with --workspace.",
    )
    parser.add_argument("target", type=Path, metavar="FOLDER", help="where the copy goes; it must not exist yet")
    parser.add_argument("--workspace", type=Path, default="fdd-workspace", metavar="DIR", help="default: fdd-workspace")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from fdd_core.live.backup import back_up

    back_up(args.workspace, args.target)
    print(f"Copied to {args.target}. It holds the sources' passwords too, so keep it as safe as the workspace.")
