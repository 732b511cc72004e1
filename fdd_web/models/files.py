"""Downloading and uploading model files."""

import shutil
import tempfile
from pathlib import PurePath

from flask import Blueprint, Response, abort, jsonify, request, send_file

import fdd_core
from fdd_core.errors import InputError
from fdd_core.workspace import models
from fdd_web.access import record, requires
from fdd_web.context import current_workspace, explain, href

LARGEST_FILE = 2**30  # bytes

routes = Blueprint("model_files", __name__)


def summary_address(model_id: int | str) -> str:
    return href("/models/summary", model=model_id)


@routes.get("/model-files/<int(max=999999999999):model_id>")
@requires("viewer")
def download(model_id: int) -> Response:
    try:
        label = models.get(current_workspace(), model_id).label
    except InputError as error:
        abort(404, str(error))
    file = models.path(current_workspace(), model_id)
    return send_file(file, "application/zip", as_attachment=True, download_name=label + models.SUFFIX, etag=False)


@routes.put("/model-files")
@requires("engineer")
def upload() -> Response:
    """The body is the file. The answer holds the `address` of the new model, or the `problem`."""
    workspace, name = current_workspace(), PurePath(request.args.get("name", "")).stem
    try:
        if (request.content_length or 0) > LARGEST_FILE:
            raise InputError("This file is over 1 GB, which no model is. Choose a file that FDD saved.")
        with tempfile.TemporaryFile(dir=workspace.folder("jobs")) as file:
            shutil.copyfileobj(request.stream, file)
            model_id = models.add(workspace, fdd_core.load(file), name)
    except Exception as error:
        return jsonify(problem=explain(error))
    record("uploaded model", name)
    return jsonify(address=summary_address(model_id))
