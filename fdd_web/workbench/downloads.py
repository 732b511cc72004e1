"""Reports of what a workspace holds."""

from collections.abc import Callable
from functools import wraps

from flask import Blueprint, Response, request
from werkzeug.utils import secure_filename

from fdd_core.errors import InputError
from fdd_core.model.alarms import Alarm
from fdd_core.workbench.memory import faults_in
from fdd_core.workbench.store import lab, lessons, surveys
from fdd_core.workbench.store.sources import UnitSource
from fdd_core.workspace import datasets, models
from fdd_web.access import requires
from fdd_web.context import current_workspace, whole_number
from fdd_web.reports.batch import Remarks, batch_report
from fdd_web.reports.document import Document
from fdd_web.reports.model import model_report
from fdd_web.workbench.frame import Place
from fdd_web.workbench.written import comment_rows, exclusion_rows, lab_of

routes = Blueprint("reports", __name__)


def _served(build: Callable[[], Document]) -> Callable[[], Response]:
    @wraps(build)
    def view() -> Response:
        try:
            report = build()
        except InputError as refusal:
            return Response(str(refusal), 404, mimetype="text/plain")
        name = secure_filename(f"Report {report.title[:80]}.html")
        return Response(report.html(), headers={"Content-Disposition": f'inline; filename="{name}"'})

    return view


@routes.get("/reports/model")
@requires("viewer")
@_served
def of_model() -> Document:
    workspace = current_workspace()
    record = models.get(workspace, whole_number(request.args.get("model")))
    model = models.load(workspace, record.id)
    data = datasets.find(workspace, record.dataset_id)
    origin = {"Model": record.label} | ({"Training data": data.name} if data else {})
    survey = surveys.find(workspace, record.id, data.id) if data and bool(data.batch_count) == model.is_batch else None
    return model_report(record.label, model, origin, survey, exclusion_rows(record.id), lab.outlook(workspace, model))


@routes.get("/reports/batch")
@requires("viewer")
@_served
def of_batch() -> Document:
    place, batch = Place.of(request.args.get("model"), request.args.get("source")), request.args.get("batch", "")
    workspace, source = current_workspace(), place.source
    replay = source.replay(batch, place.record.id)

    faults = {fault.start: fault for fault in faults_in(replay)}

    def cause_of(alarm: Alarm) -> str:
        if alarm.start not in faults:
            return ""
        alarm = faults[alarm.start]
        return lessons.recollect(workspace, lessons.Episode(source.key, batch, alarm.start, alarm.end), replay).sentence

    outlook = lab.outlook(workspace, replay.model)
    remarks = Remarks(cause_of, comment_rows(place, batch), lab_of(place, batch), outlook, source.is_running(batch))
    origin = {"Model": place.record.label, "Unit" if isinstance(source, UnitSource) else "Data": source.name}
    return batch_report(place.name_of(batch), replay, origin, remarks)
