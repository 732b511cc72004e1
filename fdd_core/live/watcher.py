"""Samples in, events out: cuts batches, picks the model, scores, and decides on alarms. It stores nothing itself."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from dateutil.tz import tzlocal

from fdd_core.data.cutting import Cutter
from fdd_core.data.dataset import label_of
from fdd_core.data.rules import CutRule
from fdd_core.errors import InputError
from fdd_core.live import tag_alerts
from fdd_core.live.alarms import PROCESS
from fdd_core.live.events import Ended, Event, Raised, Returned, Scored, Started
from fdd_core.live.intake import Intake, Sample
from fdd_core.live.names import TagNames
from fdd_core.live.settings import UnitSettings
from fdd_core.live.sources.base import NEW_RECORD, Delivery
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.model.model import Model
from fdd_core.model.stream import Stream

STRETCH = 1800  # samples of continuous running that are stored together
MOST_GAP_SAMPLES = 10_000
NO_MODEL = "no model"
JOINED_LATE = " FDD may have missed the start of this batch, which would explain it."
_IDLE = "\0idle"  # a key that no tag has


@dataclass
class Running:
    """The batch or stretch in hand. A batch keeps its model and policy to its end."""

    batch: str | None
    recipe: str
    model_id: int | None  # None: the recipe has no model
    policy: dict[str, Any]
    joined_late: bool
    last_time: float
    rows: int = 0
    alarm: bool = False
    alerts: tag_alerts.Standing = field(default_factory=dict)


class Watcher:
    """`models` are ids by recipe, the empty one for all others. With `lossy`, a hole in the data is a lost link."""

    def __init__(
        self,
        settings: UnitSettings,
        models: Mapping[str, int],
        load: Callable[[int], Model],
        lossy: bool,
        state: Mapping[str, Any] | None = None,
        stream_state: bytes | None = None,
    ) -> None:
        self._settings, self._models, self._load, self._lossy = settings, models, load, lossy
        saved = state or {}
        self.running = Running(**saved["running"]) if saved.get("running") else None
        self.stream: Stream | None = None
        self.latest: dict[str, Any] = {}  # the newest sample's row of scores
        self.sample_time: float | None = saved.get("sample_time")
        self._has_batches: bool = saved.get("has_batches", False)
        self._cutter = Cutter(settings.cutting, tzlocal(), saved.get("cutter"))  # type: ignore[arg-type]
        idling = CutRule("conditions", start=settings.idle_when)
        self._idler = Cutter(idling, state=saved.get("idler")) if settings.idle_when else None
        deployed = [load(model_id) for model_id in models.values()]
        self.period = deployed[0].period or settings.period
        self._pending: list[Event] = []
        try:
            self._open_stream(stream_state)
        except (InputError, OSError):
            self._pending = self.end("The batch's model or its saved state is damaged.")
        self.unknown: dict[str, int] = dict(saved.get("unknown", {}))  # starting tags without a value, for how long
        self._idle_alerts: tag_alerts.Standing = saved.get("idle_alerts", {})
        in_use = [*deployed, *([self.stream.model] if self.stream else [])]
        self.names = TagNames([*(t for model in in_use for t in model.tags), *settings.steering_tags], settings.tag_map)
        needed = set.intersection(*(set(model.tags) for model in in_use)) - set(settings.out_of_service)
        self.intake = Intake(self.names, needed, self.period, settings.silent_after, saved.get("intake"))

    def state(self) -> dict[str, Any]:
        """JSON values; to go on from here takes these and the stream's state."""
        return {
            "running": self.running and vars(self.running),
            "sample_time": self.sample_time,
            "has_batches": self._has_batches,
            "unknown": self.unknown,
            "idle_alerts": self._idle_alerts,
            "cutter": self._cutter.state(),
            "idler": self._idler and self._idler.state(),
            "intake": self.intake.state(),
        }

    def take(self, delivery: Delivery) -> list[Event]:
        pending, self._pending = self._pending, []
        return pending + self._samples(self.intake.take(delivery))

    def flush(self) -> list[Event]:
        return self._samples(self.intake.flush())

    def end(self, reason: str) -> list[Event]:
        """End the run in hand, and with it all its alarms."""
        run, self.running, self.stream, self.latest = self.running, None, None, {}
        if run is None:
            return []
        if run.model_id is None:
            return [Returned(run.last_time, NO_MODEL, reason=reason)]
        standing = [(PROCESS, "")] * run.alarm + [(kind, tag) for kind, tags in run.alerts.items() for tag in tags]
        return [*(Returned(run.last_time, kind, tag, reason) for kind, tag in standing), Ended(run.last_time)]

    def _samples(self, samples: list[Sample]) -> list[Event]:
        events: list[Event] = []
        for own_time, values in samples:
            if values is NEW_RECORD:
                events += self.end("The file started over.")
                continue
            arrived = time.time() if own_time is None else own_time
            if self._idler:
                values = values | {_IDLE: self._idler.push(arrived, values)[0][1]["batch"] is not None}
            for at, row in self._cutter.push(arrived, values):
                events += self._place(at, row, own_time is not None)
                self.sample_time = at
            events += self._check_idling(arrived, values)
        return events

    def _check_idling(self, at: float, values: Mapping[str, Any]) -> list[Event]:
        """A unit that only seems idle, because the tag that would start it is dead, must not pass for resting."""
        needed = () if self.running else self._settings.starting_tags
        self.unknown = {tag: self.unknown.get(tag, 0) + 1 for tag in needed if values.get(tag) is None}
        return tag_alerts.follow(self._idle_alerts, {tag: ("missing", n) for tag, n in self.unknown.items()}, at, None)

    def _place(self, at: float, row: dict[str, Any], timed: bool) -> list[Event]:
        """Score a sample in the run that it belongs to."""
        run, batch = self.running, self._batch_of(row)
        if row.get(_IDLE) or (self._has_batches and batch is None):
            return self.end("The batch ended." if run and run.batch else "The unit went idle.")
        recipe = label_of(row.get(self._settings.recipe_tag)) or (run.recipe if run and run.batch == batch else "")
        model_id, policy = self._models.get(recipe) or self._models.get(""), vars(self._settings.policy)
        events: list[Event] = []
        if run is None or run.batch != batch:
            unseen = self.sample_time is None or (run is not None and at - run.last_time > self.intake.outage)
            events = self.end("The batch ended.")
            self.running = Running(batch, recipe, model_id, policy, self._lossy and unseen, at)
            events += self._start(at, timed)
        elif not self._is_batch(run) and (run.model_id, run.policy) != (model_id, policy):
            events = self.end("The model or the alarm policy changed.")
            self.running = Running(batch, recipe, model_id, policy, False, at)
            events += self._start(at, timed)
        elif self.stream and not self._is_batch(run) and run.rows >= STRETCH:
            run.rows = 0
            events = [Ended(run.last_time), self._started(run, at, timed, self.stream.state())]
        elif self._lossy and self._is_batch(run):
            events = self._bridge(run, at)
        assert self.running
        return events + self._score(self.running, at, row, timed)

    def _batch_of(self, row: Mapping[str, Any]) -> str | None:
        label, by_rule = row.get("batch"), self._settings.cutting.by != "none"
        self._has_batches = self._has_batches or by_rule or "batch" in row
        if label is None and not by_rule:  # a gap in the batch tag ends nothing; an empty text does
            return self.running.batch if self.running else None
        return label_of(label)

    def _is_batch(self, run: Running) -> bool:
        return run.batch is not None or (self.stream is not None and self.stream.model.is_batch)

    def _start(self, at: float, timed: bool) -> list[Event]:
        assert self.running
        self._open_stream(None)
        if self.stream is None:
            recipe = self.running.recipe or "(no value)"
            return [Raised(at, NO_MODEL, f"Recipe {recipe} has no model and is not monitored. Deploy one for it.")]
        return [self._started(self.running, at, timed, None)]

    def _started(self, run: Running, at: float, timed: bool, state: bytes | None) -> Started:
        assert self.stream and run.model_id
        columns = [*self.stream.model.tags, "phase", "mode"]
        return Started(at, run.batch, run.recipe, run.model_id, columns, self.stream.policy, timed, state)

    def _open_stream(self, state: bytes | None) -> None:
        if self.running and self.running.model_id:
            self.stream = self._load(self.running.model_id).stream(AlarmPolicy(**self.running.policy), state)
            self.stream.out_of_service = set(self._settings.out_of_service)

    def _bridge(self, run: Running, until: float) -> list[Event]:
        """The batch went on while the link was down, so the model is given that time as gaps."""
        period, start, events = self.period or 1, run.last_time, []
        for step in range(1, min(round((until - start) / period), MOST_GAP_SAMPLES)):
            events += self._score(run, start + step * period, {}, timed=True)
        return events

    def _score(self, run: Running, at: float, row: Mapping[str, Any], timed: bool) -> list[Event]:
        run.last_time = at
        if self.stream is None:
            return []
        layout, stream = self.stream.model.scorer.layout, self.stream
        sample = {tag: None if tag in stream.out_of_service else row.get(tag) for tag in layout.tags}
        sample |= {name: label_of(sample.get(name, row.get(name))) for name in (*layout.states, "phase", "mode")}
        self.latest = stream.push(sample | {"time": datetime.fromtimestamp(at) if timed else None})
        severity, alarm = self.latest["severity"], self.latest["alarm"]
        events: list[Event] = [Scored(at, run.rows, list(sample.values()), severity, alarm)]
        if alarm != run.alarm:
            events.append(self._raised(run, at, severity) if alarm else Returned(at, PROCESS))
        if row and (self.latest["data_alert"] or run.alerts):
            events += tag_alerts.follow(run.alerts, stream.data_alerts(), at, run.rows)
        run.rows, run.alarm = run.rows + 1, alarm
        return events

    def _raised(self, run: Running, at: float, severity: float) -> Raised:
        assert self.stream
        diagnosis = self.stream.diagnose()
        doubtful = run.joined_late and self.stream.model.is_batch and run.rows < 2 * self.stream.policy.on_delay
        suspects = [asdict(suspect) for suspect in diagnosis.suspects]
        sentence = diagnosis.sentence + JOINED_LATE * doubtful
        return Raised(at, PROCESS, sentence, suspects[0]["tag"], run.rows, severity, suspects)
