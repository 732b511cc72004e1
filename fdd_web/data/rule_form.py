"""The form for a cutting rule, and the rule that a filled form stands for. Controls have the ids {"cut": key}."""

from typing import Any

import dash_bootstrap_components as dbc
from dash import dcc, html

from fdd_core.data.rules import TESTS, Condition, CutRule, Phase, Span
from fdd_core.errors import InputError
from fdd_web.tables import column, table
from fdd_web.widgets import aria, button, field, panel

CONDITIONS, PHASES = 3, 12  # rows of the form; empty ones past the first are hidden
_BATCHES_BY = {"id": "Id tag", "conditions": "Conditions", "gaps": "Time gaps", "table": "Table of times"}
_PHASES_BY = {"tag": "Phase tag", "conditions": "Conditions", "gaps": "Time gaps", "table": "Table of times"}


def rule_form(rule: CutRule, columns: list[str], real_times: bool) -> html.Div:
    """`columns` are those of the data as it was imported. Durations are minutes where there are real times."""
    tags = [name for name in columns if name != "time"]
    unit, size = (", minutes", 60) if real_times else ("", 1)

    def number(key: str, label: str, hint: str | None = None) -> html.Label:
        control = dbc.Input(id={"cut": key}, type="number", value=getattr(rule, key) / size or None, debounce=True)
        return _labelled(label + unit, control, hint)

    idle = dbc.Input(value=", ".join(rule.idle), id={"cut": "idle"}, debounce=True)
    batches = [
        _choice("by", {"none": "As imported" if "batch" in columns else "None"} | _BATCHES_BY, rule.by),
        _part("id", field("Tag with the batch id", _tag("tag", rule.tag, tags)), _labelled("Ids of no batch", idle)),
        _part(
            "conditions",
            field("A batch starts when", _conditions("start", rule.start, tags)),
            field(
                "It ends when", _conditions("end", rule.end, tags), "Leave empty to end when the start stops holding."
            ),
        ),
        _part("gaps", number("gap", "A new batch after a gap of")),
        _part("table", *_spans("batch", rule.table)),
        _part("id conditions gaps table", number("min_duration", "Minimum duration", "Anything shorter is no batch.")),
    ]
    phases = [
        _choice("phases_by", {"none": "As imported" if "phase" in columns else "None"} | _PHASES_BY, rule.phases_by),
        _part("tag", field("Tag with the phase or step", _tag("phase_tag", rule.phase_tag, tags))),
        _part("conditions", field("In order: each phase, and what starts it", _phases(rule.phases, tags))),
        _part("gaps", number("phase_gap", "A new phase after a gap of")),
        _part("table", *_spans("phase", rule.phase_table)),
    ]
    panels = [
        panel("Cut batches by", *batches, className="cut-rule"),
        panel("Cut phases by", *phases, className="cut-rule"),
    ]
    return html.Div(panels, className="data-columns")


def _labelled(label: str, control: Any, hint: str | None = None) -> html.Label:
    return html.Label([html.Span(label, className="form-label"), control, dbc.FormText(hint)], className="field")


def _choice(key: str, choices: dict[str, str], value: str) -> dbc.RadioItems:
    options = [{"label": label, "value": by, "input_id": f"{key}-{by}"} for by, label in choices.items()]
    return dbc.RadioItems(options, value, id={"cut": key}, inline=True, className="mb-2")


def _part(shown_for: str, *children: Any) -> html.Div:
    """The style sheet shows it while one of these choices is ticked."""
    return html.Div(children, className="cut-part " + " ".join(f"for-{by}" for by in shown_for.split()))


def _tag(key: str, value: str, tags: list[str]) -> dcc.Dropdown:
    return dcc.Dropdown(tags, value or None, id={"cut": key}, placeholder="Tag", className=f"cut-{key.split()[0]}")


def _condition(key: str, condition: Condition | None, tags: list[str], *before: Any) -> html.Div:
    condition = condition or Condition("", ">")
    controls = [
        _tag(f"{key} tag", condition.tag, tags),
        dbc.Select(list(TESTS), condition.test, id={"cut": f"{key} test"}),
        dbc.Input(value=str(condition.value), id={"cut": f"{key} value"}, placeholder="Value", debounce=True),
    ]
    return html.Div([*before, *controls], id={"cut-row": key}, className="cut-condition", **aria(label=key))


def _conditions(key: str, conditions: list[Condition], tags: list[str]) -> html.Div:
    padded = [*conditions, *[None] * (CONDITIONS - len(conditions))]
    return html.Div([_condition(f"{key} {i}", it, tags, html.Span("and" if i else "")) for i, it in enumerate(padded)])


def _phases(phases: list[Phase], tags: list[str]) -> html.Div:
    rows = []
    for i in range(max(PHASES, len(phases))):
        name, start = (phases[i].name, phases[i].start[0]) if i < len(phases) else ("", None)
        label = dbc.Input(value=name, id={"cut": f"phase {i} name"}, placeholder=f"Phase {i + 1}", debounce=True)
        rows.append(_condition(f"phase {i}", start, tags, label))
    return html.Div(rows, className="cut-phases")


def _spans(role: str, spans: list[Span]) -> list[Any]:
    text: dict[str, Any] = {"editable": True, "cellClass": "editable"}
    columns = [column("name", role.title(), **text), column("start", "Start", **text), column("end", "End", **text)]
    options = {"rowSelection": {"mode": "multiRow"}, "stopEditingWhenCellsLoseFocus": True}
    tools = [
        dcc.Upload(button("Load a table", None, size="sm"), id={"spans": role, "part": "file"}, max_size=20 * 2**20),
        button("Remove ticked", {"spans": role, "part": "remove"}, size="sm"),
        html.Span("CSV or Excel: name, start, end. Or drag on the timeline.", className="quiet"),
    ]
    grid = table([vars(span) for span in spans], columns, 190, options, id={"spans": role})
    return [html.Div(tools, className="actions mb-2"), grid]


def hidden_rows(keys: list[str], form: dict[str, Any]) -> list[bool]:
    """A row of conditions shows once the one above it is in use."""
    hidden = []
    for key in keys:
        group, number = key.split()
        hidden.append(number != "0" and not form.get(f"{key} tag") and not form.get(f"{group} {int(number) - 1} tag"))
    return hidden


def moment(value: Any, real_times: bool) -> str | float:
    if real_times:
        return str(value or "")
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{value!r} is no place in this data, which has no dates. Give a number.") from error


def rule_of_form(form: dict[str, Any], tables: list[list[dict[str, Any]]], real_times: bool) -> CutRule:
    def conditions(group: str) -> dict[str, Condition]:
        keys = [key.removesuffix(" tag") for key, tag in form.items() if key.startswith(f"{group} ") and tag]
        keys = [key for key in keys if f"{key} test" in form]
        return {key: Condition(form[f"{key} tag"], form[f"{key} test"], form[f"{key} value"] or "") for key in keys}

    batches, phases = (
        [Span(str(row["name"]), moment(row["start"], real_times), moment(row["end"], real_times)) for row in rows or ()]
        for rows in tables
    )
    durations = {key: (form[key] or 0) * (60 if real_times else 1) for key in ("gap", "min_duration", "phase_gap")}
    return CutRule(
        by=form["by"],
        tag=form["tag"] or "",
        idle=[name.strip() for name in (form["idle"] or "").split(",") if name.strip()],
        start=list(conditions("start").values()),
        end=list(conditions("end").values()),
        table=batches,
        phases_by=form["phases_by"],
        phase_tag=form["phase_tag"] or "",
        phases=[
            Phase(form[f"{key} name"] or f"Phase {int(key.split()[1]) + 1}", [condition])
            for key, condition in conditions("phase").items()
        ],
        phase_table=phases,
        **durations,
    )
