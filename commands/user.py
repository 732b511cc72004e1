"""`fdd user`: accounts. Changes take effect at once, also on a running server."""

import argparse
import getpass
import sys
from typing import Any

from fdd_core.errors import InputError

ROLE_HELP = "viewer (looks), operator (also handles alarms) or engineer (also sets everything up)"


def register(subcommands: Any) -> None:
    parser = subcommands.add_parser(
        "user",
        help="add, list and remove accounts",
        description="Accounts. Once one exists, everybody must sign in.",
        epilog="A password is asked for at the terminal, or read from the first line of a pipe.",
    )
    actions = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    helps = {
        "add": "add an account",
        "list": "list the accounts and their roles",
        "password": "set a new password, and sign the account out everywhere",
        "role": "give an account another role",
        "remove": "remove an account",
    }
    for name, text in helps.items():
        action = actions.add_parser(name, help=text, description=text.capitalize() + ".")
        if name != "list":
            action.add_argument("name", metavar="NAME")
        action.add_argument("--workspace", default="fdd-workspace", metavar="DIR", help="default: fdd-workspace")
    actions.choices["add"].add_argument("--role", help=f"{ROLE_HELP}; default: engineer for the first, then viewer")
    actions.choices["role"].add_argument("role", metavar="ROLE", help=ROLE_HELP)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from fdd_core.workspace.workspace import Workspace
    from fdd_web.access import accounts, audit

    workspace = Workspace(args.workspace)
    if args.action == "list":
        lines = [f"{account.name}\t{account.role}" for account in accounts.listed(workspace)]
        print("\n".join(lines) or f"{workspace.path} has no accounts. Add one with: fdd user add NAME")
        return
    if args.action == "add":
        role = args.role or ("viewer" if accounts.exist(workspace) else "engineer")
        accounts.add(workspace, args.name, role, _new_password())
        done = "added account", f"{args.name} ({role})"
    elif args.action == "password":
        accounts.set_password(workspace, accounts.get(workspace, args.name).name, _new_password())
        done = "set the password of", args.name
    elif args.action == "role":
        accounts.set_role(workspace, args.name, args.role)
        done = "set the role of", f"{args.name} ({args.role})"
    else:
        accounts.remove(workspace, args.name)
        done = "removed account", args.name
    audit.add(workspace, "command line", *done)
    print(f"{done[0].capitalize()} {done[1]} in {workspace.path}.")


def _new_password() -> str:
    """Never an argument, which other users and the shell's history would see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass("New password: ")
    if getpass.getpass("Again: ") != password:
        raise InputError("The two passwords differ. Nothing was changed; run the command again.")
    return password
