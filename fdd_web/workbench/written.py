"""What people and the lab have recorded, as rows for the screens and the reports."""

from fdd_core.live import journal
from fdd_core.workbench.store import lab, notes, standing
from fdd_core.workbench.store.sources import UnitSource
from fdd_web.context import current_workspace
from fdd_web.widgets import local_time
from fdd_web.workbench.frame import Place


def exclusion_rows(model_id: int) -> list[dict[str, str]]:
    return [
        {"Batch": it["batch"], "Reason": it["reason"], "By": it["user"], "When": local_time(it["time"])}
        for it in standing.exclusions(current_workspace(), model_id)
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
