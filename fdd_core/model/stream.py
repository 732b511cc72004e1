"""Scoring one sample at a time, with a state that can be saved and restored."""

import base64
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fdd_core.data.dataset import label_of, role_of
from fdd_core.errors import InputError
from fdd_core.methods.base import State
from fdd_core.model.alarms import AlarmPolicy
from fdd_core.model.diagnosis import Diagnosis, Wording, diagnose, duration
from fdd_core.model.replay import clock_text
from fdd_core.model.scoring import Step
from fdd_core.stored import from_plain, to_plain

if TYPE_CHECKING:
    from fdd_core.model.model import Model


def _pack(array: np.ndarray) -> list:
    return [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]


def _unpack(packed: list) -> np.ndarray:
    return np.frombuffer(base64.b64decode(packed[2]), packed[0]).reshape(packed[1]).copy()


def restore(model: "Model", saved: bytes | None) -> State:
    if saved is None:
        return {"model": model.id, "batch": None, "run": {}}
    try:
        state = from_plain(json.loads(saved), _unpack)
        if state["model"] == model.id:
            return state
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError("This saved state is damaged or belongs to another model. Start the stream without it.")


class Stream:
    """Samples come at the model's period. A tag that is absent or no number is a gap."""

    def __init__(self, model: "Model", policy: AlarmPolicy, state: bytes | None) -> None:
        self.model, self.policy = model, policy
        self.out_of_service: set[str] = set()  # scored as gaps, without a data alert
        self._state = restore(model, state)
        self._step: Step | None = None
        self._time: Any = None
        self._keys: tuple[str, ...] = ()
        self._tag_keys: dict[str, str] = {}
        self._role_keys: dict[str | None, str] = {}

    def push(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        """Score the next sample, and return its row of `Model.score`. A new `batch` value starts a batch."""
        if (keys := tuple(sample.keys())) != self._keys:
            self._keys, self._tag_keys = keys, self.model.scorer.layout.match(set(keys))
            self._role_keys = {role_of(str(key)): key for key in keys}
        roles = {role: sample[key] for role, key in self._role_keys.items()}
        batch = label_of(roles.get("batch"))
        if batch is not None and batch != self._state["batch"]:
            self._state |= {"batch": batch, "run": {}}
        readings = {tag: sample[key] for tag, key in self._tag_keys.items() if tag not in self.out_of_service}
        samples = self.model.scorer.layout.encode_one(readings, roles.get("phase"), roles.get("mode"))
        self._step, self._time = self.model.scorer.step(samples, self._state["run"], self.policy), roles.get("time")
        row = {role: value for role, value in (("time", self._time), ("batch", batch)) if role in roles}
        for name, column in self._step.columns().items():
            row[name] = column if isinstance(column, float) else column.item(0)
        if self.out_of_service:
            row["data_alert"] = bool(self.data_alerts())
        return row

    def state(self) -> bytes:
        """What `Model.stream(state=...)` needs to go on from here."""
        return json.dumps(to_plain(self._state, _pack)).encode()

    def data_alerts(self) -> dict[str, tuple[str, int]]:
        """Tag -> "missing" or "frozen", and for how many samples, as of the last push."""
        if self._step is None:
            return {}
        tags, streaks = self.model.tags, self._step.streaks
        alerts = {tags[i]: ("frozen", int(streaks.held[0, i]) + 1) for i in np.flatnonzero(self._step.frozen[0])}
        alerts |= {tags[i]: ("missing", int(streaks.missing[0, i])) for i in np.flatnonzero(streaks.missing[0])}
        return {tag: alert for tag, alert in alerts.items() if tag not in self.out_of_service}

    def diagnose(self, view: str | None = None) -> Diagnosis:
        """The diagnosis of the last sample pushed."""
        if self._step is None:
            raise InputError("There is nothing to diagnose yet. Push a sample first.")
        model = self.model
        wording = Wording(model.units, model.descriptions, model.period, self._moment)
        return diagnose(self._step, 0, self._step.contributions(view)[0], wording)

    def _moment(self, back: int) -> str:
        period = self.model.period
        now = pd.NaT if isinstance(self._time, int | float | None) else pd.to_datetime(self._time, errors="coerce")
        if not period or pd.isna(now):
            return f"{duration(back, period)} ago" if back else "this sample"
        return clock_text(now - pd.Timedelta(seconds=back * period), now, period)
