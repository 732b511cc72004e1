"""What happened during a run: alarms, data alerts and changes of mode."""

from dataclasses import dataclass

import numpy as np

from fdd_core.data.spells import spells, true_spans
from fdd_core.model.replay import Replay
from fdd_core.model.tracking import OFF_BEYOND
from fdd_core.model.watches import PACE

# Shorter gaps are only marked on the charts, and a mode that lasts less is no change of mode.
FEWEST_SAMPLES = 3


@dataclass(frozen=True)
class Event:
    kind: str  # alarm, data or mode
    start: int
    end: int
    what: str
    tag: str | None = None
    severity: float | None = None


def events_of(replay: Replay) -> list[Event]:
    return sorted([*_alarms(replay), *_data_alerts(replay), *_mode_changes(replay)], key=lambda event: event.start)


def _spells_of(flags: np.ndarray, fewest: int = 1) -> list[tuple[int, int]]:
    edges = true_spans(flags)
    return [(start, stop - 1) for start, stop in edges[edges[:, 1] - edges[:, 0] >= fewest].tolist()]


def _alarms(replay: Replay) -> list[Event]:
    blame = replay.contributions().to_numpy()
    return [
        Event("alarm", it.start, it.end, _cause(replay, it.start, int(blame[it.start].argmax())), severity=it.severity)
        for it in replay.alarms
    ]


def _cause(replay: Replay, row: int, index: int) -> str:
    """High or low is said only of a tag that is off by itself; others may just be out of step."""
    tag, deviation = replay.model.tags[index], replay.deviations.iat[row, index]
    if replay.model.statistics[int(replay.step.severities[:, row].argmax())].name == PACE:
        return "Batch off its usual pace"
    if replay.frozen.iat[row, index]:
        return f"{tag} stuck"
    if abs(deviation) < OFF_BEYOND or tag in replay.model.scorer.layout.states:
        return tag
    return f"{tag} {'high' if deviation > 0 else 'low'}"


def _data_alerts(replay: Replay) -> list[Event]:
    filled = replay.filled.to_numpy()
    silent = filled.all(axis=1)
    found = [Event("data", *spell, "No tag has a reading") for spell in _spells_of(silent)]
    for tag, missing, frozen in zip(replay.model.tags, filled.T, replay.frozen.to_numpy().T, strict=True):
        gaps = [(start, end) for start, end in _spells_of(missing, FEWEST_SAMPLES) if not silent[start : end + 1].all()]
        found += [Event("data", *spell, f"{tag} has no reading", tag) for spell in gaps]
        found += [Event("data", *spell, f"{tag} is frozen", tag) for spell in _spells_of(frozen)]
    return found


def _mode_changes(replay: Replay) -> list[Event]:
    if "mode" not in replay.scores:
        return []
    modes = replay.scores["mode"].to_numpy()
    lasting = [start for start, end in spells(modes) if end - start + 1 >= FEWEST_SAMPLES]
    return [
        Event("mode", start, start, f"Changed from {modes[before]} to {modes[start]}")
        for before, start in zip(lasting, lasting[1:], strict=False)
        if modes[before] != modes[start]
    ]
