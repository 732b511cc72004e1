"""The `fdd` command. Each module in commands/ adds its subcommands and imports the heavy packages only to run them."""

import argparse
import importlib
import pkgutil
import sys

from fdd_app import commands

from fdd_core.errors import InputError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fdd",
        description="Fault detection and diagnosis for process plants.",
        epilog="Exit codes: 0 done, 1 a file or the system failed, 2 the input was refused, 130 interrupted.",
    )
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(subcommands)
    return parser


def main(arguments: list[str] | None = None) -> int:
    args = build_parser().parse_args(arguments)
    try:
        args.run(args)
    except (InputError, OSError) as error:
        print(f"fdd: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
