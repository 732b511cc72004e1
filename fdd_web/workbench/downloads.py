"""Reports of what a workspace holds."""

from collections.abc import Callable
from functools import wraps

from flask import Blueprint, Response, request
from werkzeug.utils import secure_filename

from fdd_core.errors import InputError
from fdd_core.live import journal
from fdd_core.model.alarms import Alarm
from fdd_core.workbench.memory import faults_in
from fdd_core.workbench.store import lab, lessons, notes, surveys, tasks
from fdd_core.workbench.store.sources import UnitSource
from fdd_core.workspace import datasets, models
from fdd_web.access import requires
from fdd_web.context import current_workspace, whole_number
from fdd_web.reports.batch import Remarks, batch_report
from fdd_web.reports.document import Document
from fdd_web.reports.model import model_report
from fdd_web.widgets import local_time
from fdd_web.workbench.frame import Place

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
    data = next((it for it in datasets.records(workspace) if it.id == record.dataset_id), None)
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


def exclusion_rows(model_id: int) -> list[dict[str, str]]:
    return [
        {"Batch": it["batch"], "Reason": it["reason"], "By": it["user"], "When": local_time(it["time"])}
        for it in tasks.exclusions(current_workspace(), model_id)
    ]


def lab_of(place: Place, batch: str) -> dict[str, float]:
    results = lab.results(current_workspace(), place.source.key)
    return {quality: values[batch] for quality, values in results.items() if batch in values}


def comment_rows(place: Place, batch: str) -> list[dict[str, str]]:
    """What people wrote of the batch and, on a unit, of its alarms."""
    workspace = current_workspace()
    written = [
        (note["time"], note["user"], ": ".join(filter(None, [(note["judgement"] or "").capitalize(), note["comment"]])))
        for note in notes.of_batch(workspace, place.source.key, batch)
    ]
    if isinstance(place.source, UnitSource):
        for alarm in journal.find_alarms(workspace, journal.AlarmFilter(run_id=place.source.run(batch)["id"])):
            written += [
                (event["time"], event["user"], f"Alarm {alarm['id']} {event['event']}. {event['text']}".strip())
                for event in journal.alarm_history(workspace, alarm["id"])
                if event["user"]
            ]
    return [{"When": local_time(time), "Who": user, "What": text} for time, user, text in sorted(written)]
