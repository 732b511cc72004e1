"""`fdd serve`: the dashboard."""

import argparse
from contextlib import ExitStack, suppress
from typing import Any

from fdd_core.errors import InputError

THREADS = 16


def register(subcommands: Any) -> None:
    parser = subcommands.add_parser("serve", help="run the dashboard", description="Run the dashboard until Ctrl+C.")
    parser.add_argument("--port", type=int, default=8050, metavar="N", help="default: 8050; 0 takes any free port")
    parser.add_argument(
        "--workspace",
        default="fdd-workspace",
        metavar="DIR",
        help="the folder for data sets, models and alarms (default: fdd-workspace)",
    )
    parser.add_argument("--open", action="store_true", help="open the dashboard in the browser")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import logging
    import webbrowser

    from fdd_app.app import create_app

    from fdd_core.workspace import jobs
    from fdd_core.workspace.workspace import Workspace

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    workspace = Workspace(args.workspace)
    app = create_app(workspace)
    server, url = _listen(app.server, args)
    # Whatever runs beside the server enters `services`, and so stops with it.
    with ExitStack() as services, suppress(KeyboardInterrupt):
        services.callback(server.close)
        jobs.mark_interrupted(workspace)
        print(f"FDD is running at {url} with the workspace {workspace.path}. Ctrl+C stops it.", flush=True)
        if args.open:
            webbrowser.open(url)
        server.run()


def _listen(application: Any, args: argparse.Namespace) -> tuple[Any, str]:
    """A server that holds its port, with `run` and `close`, and its address."""
    import logging

    import waitress

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every request that waits its turn
    if not 0 <= args.port <= 65535:
        raise InputError(f"There is no port {args.port}. Give one from 1 to 65535.")
    try:
        server = waitress.create_server(
            application, host="127.0.0.1", port=args.port, threads=THREADS, max_request_body_size=2**40
        )
    except OSError as error:
        raise InputError(f"Port {args.port} cannot be used ({error.strerror}). Choose another with --port.") from error
    return server, f"http://127.0.0.1:{server.effective_port}"
