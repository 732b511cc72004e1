"""Files in, a piece at a time straight to disk, and the originals out again."""

from typing import Any

from dash import html
from flask import Blueprint, Response, abort, jsonify, request, send_file

from fdd_core.data.exports.files import MAX_BYTES
from fdd_core.errors import InputError
from fdd_core.workspace import imports
from fdd_web.access import allowed, requires
from fdd_web.context import current_workspace, explain, whole_number
from fdd_web.widgets import button, icon

LARGEST_PIECE = 64 * 2**20  # bytes; assets/data.js sends smaller ones

routes = Blueprint("data_files", __name__)


def drop_zone(words: str, into: int | None = None, large: bool = False) -> html.Div | None:
    """assets/data.js makes it work. With `into`, the files are for appending to that data set."""
    if not allowed("engineer"):
        return None
    hint = f"CSV, Excel, Parquet, .gz or .zip, as the historian wrote it; up to {MAX_BYTES / 2**30:g} GB."
    idle = [
        icon("cloud-arrow-up"),
        html.Div([html.Strong(words), html.Div(hint, className="quiet")]),
        button("Choose files", None, primary=True, className="choose-files"),
    ]
    busy = [
        html.Div([html.Div(className="upload-words", role="status"), html.Progress(max="1")], className="flex-grow-1"),
        button("Cancel", None, className="cancel-upload"),
    ]
    target: dict[str, Any] = {"data-into": into or ""}
    parts = [html.Div(idle, className="idle"), html.Div(busy, className="busy")]
    return html.Div(parts, className="drop-zone" + " large" * large, **target)


@routes.post("/uploads")
@requires("engineer")
def begin() -> Response:
    request.max_content_length = 2**20
    sizes = request.get_json(silent=True)
    if not isinstance(sizes, list):
        raise InputError("Send the sizes of the files as a JSON list.")
    return jsonify(token=imports.begin_upload(current_workspace(), [whole_number(size) for size in sizes]))


@routes.put("/uploads/<token>/<int:number>")
@requires("engineer")
def piece(token: str, number: int) -> Response:
    if (request.content_length or 0) > LARGEST_PIECE:
        raise InputError(f"Send a file in pieces of at most {LARGEST_PIECE // 2**20} MB.")
    name, offset = request.args.get("name", ""), whole_number(request.args.get("offset", 0))
    imports.receive(current_workspace(), token, number, name, offset, request.stream)
    return jsonify({})


@routes.post("/uploads/<token>")
@requires("engineer")
def complete(token: str) -> Response:
    imports.complete_upload(current_workspace(), token)
    return jsonify({})


@routes.delete("/uploads/<token>")
@requires("engineer")
def discard(token: str) -> Response:
    imports.discard(current_workspace(), token)
    return jsonify({})


@routes.get("/data-files/<int:dataset_id>/<int:number>/<int:position>")
@requires("viewer")
def original(dataset_id: int, number: int, position: int) -> Response:
    found = imports.originals(current_workspace(), dataset_id, number)[position : position + 1]
    if not found:
        abort(404, "There is no such file; its data set may have been deleted.")
    return send_file(found[0], "application/octet-stream", as_attachment=True, etag=False)


@routes.errorhandler(InputError)
@routes.errorhandler(OSError)
def _refused(error: Exception) -> Response:
    return jsonify(problem=explain(error))
