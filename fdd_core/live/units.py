"""The workspace's units, and which model each one runs. The monitoring loop follows every change made here."""

import json
import shutil
import sqlite3
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fdd_core.data.dataset import label_of
from fdd_core.data.grid import same_rate
from fdd_core.errors import InputError
from fdd_core.live import alarms
from fdd_core.live.journal import Record, records
from fdd_core.live.settings import UnitSettings
from fdd_core.live.sources import source_kind
from fdd_core.workspace import models
from fdd_core.workspace.workspace import Workspace

LONGEST_NAME = 100
ANY_RECIPE = ""


@dataclass(frozen=True)
class Unit:
    id: int
    name: str
    source: str
    source_settings: dict[str, Any]  # without the secrets
    settings: UnitSettings
    enabled: bool
    revision: int
    models: dict[str, int]  # model ids by recipe

    @property
    def model_id(self) -> int:
        return self.models.get(ANY_RECIPE) or next(iter(self.models.values()))


def add(
    workspace: Workspace,
    name: str,
    source: str,
    source_settings: Mapping[str, Any],
    model_id: int,
    settings: UnitSettings | None = None,
    user: str = "",
) -> int:
    """Monitoring starts at once. `source_settings` includes the secrets."""
    with workspace.transaction():
        blank = "INSERT INTO units (name, source, source_settings, settings) VALUES ('', ?, '{}', '{}') RETURNING id"
        unit_id = workspace.query(blank, (source,))[0][0]
        deploy(workspace, unit_id, model_id, user)
        update(workspace, unit_id, name, source, source_settings, settings or UnitSettings())
    return unit_id


def update(
    workspace: Workspace,
    unit_id: int,
    name: str,
    source: str,
    source_settings: Mapping[str, Any],
    settings: UnitSettings,
) -> None:
    """A secret that is left empty keeps its value; see `with_secrets`."""
    if not 0 < len(name := name.strip()) <= LONGEST_NAME:
        raise InputError(f"Give the unit a name of 1 to {LONGEST_NAME} characters.")
    settings.check()
    kind = source_kind(source)
    values = kind.check(with_secrets(workspace, unit_id, source, source_settings))
    secrets = {setting.name: values.pop(setting.name) for setting in kind.settings if setting.secret}
    try:
        with workspace.transaction():
            plain = {"source_settings": json.dumps(values), "settings": json.dumps(settings.to_json())}
            _change(workspace, unit_id, name=name, source=source, **plain)
            workspace.query("REPLACE INTO unit_secrets VALUES (?, ?)", (unit_id, json.dumps(secrets)))
            workspace.query("UPDATE alarms SET unit = ?2 WHERE unit_id = ?1 AND unit != ?2", (unit_id, name))
    except sqlite3.IntegrityError as error:
        raise InputError(f"Another unit is named {name!r}. Choose another name.") from error


def with_secrets(workspace: Workspace, unit_id: int | None, source: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with the unit's stored secrets where it has none.

    They are added only while the connection's settings are as stored. Otherwise whoever may edit a unit could have
    its password sent to a server of their own.
    """
    unit = get(workspace, unit_id) if unit_id else None
    stored = _secrets(workspace, unit.id) if unit and unit.source == source else {}
    kept = {name: value for name, value in stored.items() if value and not given.get(name)}
    if unit is None or not kept:
        return dict(given)
    kind = source_kind(source)
    for setting in kind.settings:
        value = setting.default if given.get(setting.name) in (None, "") else setting.check(given[setting.name])
        if not (setting.secret or setting.multiline) and value != unit.source_settings.get(setting.name):
            return dict(given)
    return {**given, **kept}


def stored_secrets(workspace: Workspace, unit_id: int) -> list[str]:
    """The names of the secrets that are set."""
    return [name for name, value in _secrets(workspace, unit_id).items() if value]


def _secrets(workspace: Workspace, unit_id: int) -> dict[str, Any]:
    rows = workspace.query("SELECT secrets FROM unit_secrets WHERE unit_id = ?", (unit_id,))
    return json.loads(rows[0][0]) if rows else {}


def get(workspace: Workspace, unit_id: int) -> Unit:
    rows = workspace.query("SELECT * FROM units WHERE id = ?", (unit_id,))
    if not rows:
        raise InputError(f"This workspace has no unit {unit_id}; it may have been deleted. Choose another.")
    query = "SELECT recipe, model_id FROM deployments WHERE unit_id = ? ORDER BY id"
    deployed = dict(map(tuple, workspace.query(query, (unit_id,))))
    parsed = {
        "source_settings": json.loads(rows[0]["source_settings"]),
        "settings": UnitSettings.from_json(json.loads(rows[0]["settings"])),
        "models": {recipe: model_id for recipe, model_id in deployed.items() if model_id},
    }
    return Unit(**dict(rows[0]) | parsed)


def names(workspace: Workspace) -> dict[int, str]:
    return dict(map(tuple, workspace.query("SELECT id, name FROM units ORDER BY name")))


def free_name(workspace: Workspace, wish: str) -> str:
    taken, wish = set(names(workspace).values()), wish[: LONGEST_NAME - 10]
    return next(name for n in range(1, len(taken) + 2) if (name := f"{wish} {n}" if n > 1 else wish) not in taken)


def set_enabled(workspace: Workspace, unit_id: int, enabled: bool) -> None:
    _change(workspace, unit_id, enabled=enabled)


def set_out_of_service(workspace: Workspace, unit_id: int, tags: list[str]) -> None:
    """From the next sample on, these tags are scored as gaps and raise no data alert."""
    with workspace.transaction():
        unit = get(workspace, unit_id)
        for model_id in unit.models.values():
            if set(models.get(workspace, model_id).tags) <= set(tags):
                raise InputError("At least one tag must stay in service. To stop monitoring, pause the unit.")
        _change(workspace, unit_id, settings=json.dumps(replace(unit.settings, out_of_service=tags).to_json()))


def delete(workspace: Workspace, unit_id: int) -> None:
    """Its samples go with it. Its alarms stay in the journal, and a data set made of its batches stays too."""
    with workspace.transaction():
        get(workspace, unit_id)
        for (alarm_id,) in workspace.query(
            "SELECT id FROM alarms WHERE unit_id = ? AND returned_at IS NULL", (unit_id,)
        ):
            alarms.return_alarm(workspace, alarm_id, time.time(), "The unit was deleted.")
        workspace.query("DELETE FROM units WHERE id = ?", (unit_id,))
    shutil.rmtree(folder(workspace, unit_id), ignore_errors=True)


def folder(workspace: Workspace, unit_id: int) -> Path:
    return workspace.folder("units") / str(int(unit_id))


def deploy(
    workspace: Workspace, unit_id: int, model_id: int | None, user: str, recipe: str = ANY_RECIPE, note: str = ""
) -> None:
    """The model scores from the next batch on, or on a continuous unit from the next sample. None withdraws it."""
    recipe = label_of(recipe) or ANY_RECIPE
    with workspace.transaction():
        unit = get(workspace, unit_id)
        if unit.models.get(recipe) == model_id:
            return
        if model_id is None and len(unit.models) == 1:
            raise InputError("A unit needs a model. Deploy another one first, or pause the unit.")
        if model_id is not None:
            _check_rate(workspace, unit, model_id)
        workspace.query(
            "INSERT INTO deployments (unit_id, recipe, model_id, deployed_at, deployed_by, note) VALUES (?,?,?,?,?,?)",
            (unit_id, recipe, model_id, time.time(), user, note),
        )
        _change(workspace, unit_id)


def _check_rate(workspace: Workspace, unit: Unit, model_id: int) -> None:
    period = models.load(workspace, model_id).period
    for other in unit.models.values():
        try:
            usual = models.load(workspace, other).period
        except (InputError, OSError):  # a damaged model must be replaceable
            continue
        if not same_rate(period, usual):
            raise InputError(
                f"This model takes a sample every {period:g} s, and the unit's every {usual:g} s. "
                "Fit it on data at the unit's rate, or add a new unit for it."
            )


def roll_back(workspace: Workspace, unit_id: int, user: str, recipe: str = ANY_RECIPE) -> int | None:
    """Deploy again what the recipe had before its last deployment, and give that model's id."""
    history = [entry["model_id"] for entry in deployments(workspace, unit_id) if entry["recipe"] == recipe]
    if len(history) < 2:
        raise InputError("There is no earlier model to go back to. Deploy the one that you want instead.")
    deploy(workspace, unit_id, history[1], user, recipe, "Rolled back")
    return history[1]


def deployments(workspace: Workspace, unit_id: int) -> list[Record]:
    """Newest first. `effective_at` is None until the model has scored a sample."""
    return records(workspace, "SELECT * FROM deployments WHERE unit_id = ? ORDER BY id DESC", (unit_id,))


def using(workspace: Workspace, model_id: int) -> list[Unit]:
    """The units on which this model is deployed now."""
    once = workspace.query("SELECT DISTINCT unit_id FROM deployments WHERE model_id = ?", (model_id,))
    return [unit for (unit_id,) in once if model_id in (unit := get(workspace, unit_id)).models.values()]


def _change(workspace: Workspace, unit_id: int, **fields: Any) -> None:
    assignments = "".join(f", {name} = ?" for name in fields)
    workspace.query(f"UPDATE units SET revision = revision + 1{assignments} WHERE id = ?", (*fields.values(), unit_id))
