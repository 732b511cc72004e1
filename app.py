"""Builds the dashboard. `python app.py` in a checkout is the same as `fdd serve`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType

from dash import Dash

from fdd_core.workspace.workspace import Workspace
from fdd_web import api, context, shell
from fdd_web.access import protect
from fdd_web.data import uploads
from fdd_web.live.routes import routes as live_routes
from fdd_web.models import files as model_files
from fdd_web.monitor.routes import routes as monitor_routes
from fdd_web.workbench import downloads

ROOT = Path(__file__).resolve().parent


def create_app(workspace: Workspace) -> Dash:
    """Call once in a process: Dash hands the callbacks that modules declare to the first app that serves."""
    app = Dash(
        __name__,
        title="FDD",
        update_title=None,
        use_pages=True,
        pages_folder=str(ROOT / "pages"),
        assets_folder=str(ROOT / "assets"),
        external_stylesheets=shell.STYLESHEETS,
        include_pages_meta=False,
        suppress_callback_exceptions=True,
        add_log_handler=False,
        routing_callback_inputs=shell.ROUTING_INPUTS,
        on_error=shell.show_error,
    )
    context.attach(app.server, workspace)
    shell.install(app)
    app.server.register_blueprint(shell.routes)
    app.server.register_blueprint(monitor_routes)
    app.server.register_blueprint(api.routes)
    app.server.register_blueprint(model_files.routes)
    app.server.register_blueprint(uploads.routes)
    app.server.register_blueprint(downloads.routes)
    app.server.register_blueprint(live_routes)
    protect(app.server, workspace)
    return app


if __name__ == "__main__":
    # The checkout is the package fdd_app, whether or not it was installed.
    sys.modules["fdd_app"] = ModuleType("fdd_app")
    sys.modules["fdd_app"].__path__ = [str(ROOT)]
    sys.exit(importlib.import_module("fdd_app.cli").main(["serve", *sys.argv[1:]]))
