"""The unit form's controls, and the settings that a filled form stands for. Controls have the ids {group: key}."""

from dataclasses import dataclass, replace
from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, State, ctx, html

from fdd_core.data.rules import Condition
from fdd_core.errors import InputError
from fdd_core.live import units
from fdd_core.live.settings import UnitSettings
from fdd_core.live.sources.base import Setting
from fdd_core.methods.options import Option, resolve
from fdd_core.model.alarms import AlarmPolicy
from fdd_web.context import current_workspace, whole_number
from fdd_web.data.rule_form import rule_of_form
from fdd_web.settings.parts import password_input

OWN, SOURCE, MAP, CUT = "unit-field", "unit-source", "unit-map", "unit-cut"
FORM = [State({group: ALL}, "value") for group in (OWN, SOURCE, MAP, CUT)] + [State("unit-edited", "data")]
_USUAL = AlarmPolicy()
NUMBERS = (
    Option("on_delay", "On-delay, samples", int, _USUAL.on_delay, "Over the limit this long raises it.", 1, 10**5),
    Option("off_delay", "Off-delay, samples", int, _USUAL.off_delay, "Under it this long clears it.", 1, 10**5),
    Option("deadband", "Deadband", float, _USUAL.deadband, "How far under; the limit is 1.", 0, 0.99),
    Option("silent_after", "Silence, seconds", float, None, "Before a data alert. If empty, ten samples' time."),
    Option("period", "Seconds between samples", float, None, "Only for a model fitted without real times."),
)


def labelled(label: str, control: Any, hint: Any = None) -> html.Label:
    return html.Label(
        [html.Span(label, className="form-label d-block"), control, dbc.FormText(hint)], className="field"
    )


def text_input(group: str, key: str, value: Any, **props: Any) -> dbc.Input:
    """Numbers too are typed as text, since a number box turns a typing error into "not given"."""
    return dbc.Input(id={group: key}, value="" if value is None else str(value), autoComplete="off", **props)


def select(key: str, labels: dict[Any, str], value: Any) -> dbc.Select:
    options: Any = [{"label": label, "value": str(choice)} for choice, label in labels.items()]
    return dbc.Select(options, str(value), id={OWN: key}, placeholder=labels.get(""))


def source_field(setting: Setting, value: Any, is_stored: bool) -> Any:
    key, value = {SOURCE: setting.name}, setting.default if value is None else value
    kept: dict[str, Any] = {"placeholder": "Stored. Enter it again if you change the connection." if is_stored else ""}
    if setting.kind is bool:
        return html.Div(
            [dbc.Switch(id=key, label=setting.label, value=value), dbc.FormText(setting.help)], className="mb-2"
        )
    control: Any
    if setting.choices:
        control = dbc.Select(list(setting.choices), value, id=key)
    elif setting.multiline:
        control = dbc.Textarea(id=key, value="" if setting.secret else value or "", rows=3, **kept)
    elif setting.secret:
        control = password_input(key, **kept)
    else:
        control = text_input(SOURCE, setting.name, value, list=f"offered-{setting.name}")
    return labelled(setting.label, control, setting.help)


@dataclass(frozen=True)
class Filled:
    """The form as the callback in hand was given it, through FORM."""

    unit_id: int | None
    own: dict[str, Any]
    source_settings: dict[str, Any]
    tag_map: dict[str, str]
    cutting: dict[str, Any]

    @classmethod
    def read(cls) -> "Filled":
        *groups, edited = ctx.states_list[-len(FORM) :]
        own, source, mapped, cut = ({[*it["id"].values()][0]: it.get("value") for it in group} for group in groups)
        return cls(edited.get("value"), own, source, {tag: it for tag, it in mapped.items() if it != tag}, cut)

    @property
    def source(self) -> str:
        return self.own["source"]

    @property
    def models(self) -> dict[str, int]:
        chosen = {units.ANY_RECIPE: whole_number(self.own["model"])} if self.own["model"] else {}
        for key, recipe in self.own.items():
            if key.startswith("recipe ") and (recipe := (recipe or "").strip()):
                if not (model := self.own[key.replace("recipe", "model")]):
                    raise InputError(f"Recipe {recipe} has no model. Choose one, or clear its name.")
                if not self.own["recipe_tag"]:
                    raise InputError("Name the tag that holds the recipe, or clear the recipes.")
                chosen[recipe] = whole_number(model)
        if not chosen:
            raise InputError("Choose a model for the unit, or one for each recipe.")
        return chosen

    @property
    def settings(self) -> UnitSettings:
        own = self.own
        numbers = resolve(NUMBERS, {option.name: own[option.name] or None for option in NUMBERS})
        before = units.get(current_workspace(), self.unit_id).settings if self.unit_id else UnitSettings()
        idle = [Condition(own["idle tag"], own["idle test"], own["idle value"] or "")] if own["idle tag"] else []
        return replace(
            before,
            tag_map={tag: name.strip() for tag, name in self.tag_map.items() if name and name.strip()},
            cutting=rule_of_form(self.cutting, [[], []], real_times=True),
            idle_when=idle,
            recipe_tag=(own["recipe_tag"] or "").strip(),
            policy=replace(before.policy, **{name: numbers[name] for name in ("on_delay", "off_delay", "deadband")}),
            priority=own["priority"],
            period=numbers["period"],
            silent_after=numbers["silent_after"],
        )
