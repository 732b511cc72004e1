"""Data alerts for tags that are missing or frozen, grouped so that one dead controller makes no flood."""

from collections.abc import Mapping

from fdd_core.live.events import Event, Raised, Returned
from fdd_core.model.layout import listed

MISSING_AFTER = 5  # samples; shorter gaps are filled and marked, and are not worth an operator's time
MOST_ALERTS = 3  # of one kind at a time; further tags join the last
Standing = dict[str, dict[str, list[str]]]  # kind -> the tag that names an alert -> all its tags


def describe(kind: str, tags: list[str]) -> str:
    one = len(tags) == 1
    if kind == "missing":
        return f"{listed(tags)} {'has' if one else 'have'} no good value. Check the sensor, its link and its name."
    return (
        f"{listed(tags)} {'has' if one else 'have'} not moved for far longer than ever in training. Check the sensor."
    )


def follow(standing: Standing, alerts: Mapping[str, tuple[str, int]], at: float, row: int | None) -> list[Event]:
    """Bring `standing` up to date with a stream's data alerts. An alert returns once all its tags have."""
    events: list[Event] = []
    for kind in ("missing", "frozen"):
        groups = standing.get(kind, {})
        ailing = {tag: samples for tag, (found, samples) in alerts.items() if found == kind}
        for name in list(groups):
            groups[name] = [tag for tag in groups[name] if tag in ailing]
            if not groups[name]:
                del groups[name]
                events.append(Returned(at, kind, name))
        covered = {tag for tags in groups.values() for tag in tags}
        new = [tag for tag, n in ailing.items() if tag not in covered and (kind == "frozen" or n >= MISSING_AFTER)]
        if new and len(groups) >= MOST_ALERTS:
            groups[list(groups)[-1]] += new
        elif new:
            groups.setdefault(new[0], []).extend(new)
            events.append(Raised(at, kind, describe(kind, new), new[0], row))
        standing.pop(kind, None)
        if groups:
            standing[kind] = groups
    return events
