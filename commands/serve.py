"""`fdd serve`: the dashboard."""

import argparse
import gc
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any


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
    parser.add_argument(
        "--watch-folder",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a folder whose files units may follow, besides the workspace's incoming; may be repeated",
    )
    network = parser.add_argument_group("on the plant network", "These need accounts: see fdd user add.")
    network.add_argument("--host", default="127.0.0.1", help="the address to listen on, with TLS; 0.0.0.0 for all")
    network.add_argument("--url", metavar="https://NAME", help="what users type, if it is a proxy or an alias")
    network.add_argument("--certificate", type=Path, metavar="FILE", help="PEM; default: a self-signed one")
    network.add_argument("--key", type=Path, metavar="FILE", help="the certificate's private key, PEM")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    gc.disable()  # all that is loaded now stays, so searching it for garbage would only stall the server
    import logging
    import threading
    import webbrowser

    from fdd_app.app import create_app

    from fdd_core.live.health import log_to_workspace
    from fdd_core.live.loop import Monitor
    from fdd_core.live.notifications.notifier import Notifier
    from fdd_core.workspace import jobs, models
    from fdd_core.workspace.workspace import Workspace
    from fdd_web.access.listening import Address, Listener

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    workspace = Workspace(args.workspace)
    log_to_workspace(workspace)
    app = create_app(workspace)
    gc.freeze()
    gc.enable()
    server = Listener(app.server, Address(args.host, args.url, args.certificate, args.key), args.port)
    url = server.url
    # Whatever runs beside the server enters `services`, and so stops with it.
    with ExitStack() as services, suppress(KeyboardInterrupt):
        services.callback(server.close)
        jobs.mark_interrupted(workspace)
        app.server.extensions["monitor"] = services.enter_context(Monitor(workspace, args.watch_folder))
        services.enter_context(Notifier(workspace, url))
        print(f"FDD is running at {url} with the workspace {workspace.path}. Ctrl+C stops it.", flush=True)
        threading.Thread(target=models.warm_up, args=(workspace,), daemon=True).start()
        if args.open:
            webbrowser.open(url)
        server.run()
