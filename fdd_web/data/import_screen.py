"""The import screen: the raw lines beside the table that they become, and every guess changeable."""

from typing import Any
from zoneinfo import available_timezones

import dash_bootstrap_components as dbc
import pandas as pd
from dash import ALL, Input, Output, State, ctx, dcc, html, no_update, set_props

from fdd_core.data.exports.files import stem_of
from fdd_core.data.exports.importing import Export, Reading
from fdd_core.data.numbers import Question
from fdd_core.data.profile import COLUMN_ROLES, FILE_KINDS, LAYOUTS, Profile
from fdd_core.errors import InputError
from fdd_core.workspace import imports, jobs
from fdd_web.access import callback, record
from fdd_web.context import current_workspace, href, navigate
from fdd_web.data.words import file_size, for_the_screen
from fdd_web.tables import column, table
from fdd_web.widgets import aria, button, field, page_header, panel
from fdd_web.words import counted, time_span

PREVIEW_ROWS, PREVIEW_COLUMNS, RAW_LINES = 100, 200, 60
_TIME_FORMATS = {
    "text": "Date and time",
    "clock": "Time of day only",
    "elapsed": "Elapsed, as a number",
    "excel": "Excel serial",
    "excel x 1e6": "Excel serial × 1,000,000",
    "epoch s": "Seconds since 1970",
    "epoch ms": "Milliseconds since 1970",
    "epoch us": "Microseconds since 1970",
    "epoch ns": "Nanoseconds since 1970",
    "filetime": "Windows file time",
    "ticks": ".NET ticks",
}
# Each setting's label, and its choices or the type of what is typed in.
SETTINGS: dict[str, tuple[str, Any]] = {
    "layout": ("Layout", LAYOUTS),
    "separator": ("Separator", {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Spaces"}),
    "decimal": ("Decimal mark", {".": "Point: 1.5", ",": "Comma: 1,5"}),
    "header_line": ("Line of column names", int),
    "time_format": ("Times", _TIME_FORMATS),
    "day_first": ("Order of dates", {True: "Day first", False: "Month first"}),
    "timezone": ("Time zone", str),
    "files": ("Several files are", FILE_KINDS),
    "period": ("Grid step, s (0: none)", float),
    "outage": ("Outage after, s", float),
    "good_quality": ("Good quality codes", str),
    "encoding": ("Encoding", str),
    "sheet": ("Sheet", str),
}
_ROLE_COLUMNS = [
    column("column", "Column", flex=2, tooltipField="column"),
    column("example", "First value", flex=2),
    column("role", "Role", flex=2, cellRenderer="Choice", cellRendererParams={"choices": COLUMN_ROLES}),
    column("holds", "Holds", editable=True, cellDataType="boolean", maxWidth=80, headerTooltip="Through empty cells"),
]


def import_screen(token: str, start: dict[str, Any], name: str = "", into: int | None = None) -> list[Any]:
    """`start` is the JSON of the profile to begin with."""
    workspace = current_workspace()
    paths = imports.uploaded(workspace, token)
    jobs.get_ready(workspace, imports.KIND, imports.rehearse)
    what = paths[0].name if len(paths) == 1 else counted(len(paths), "file")
    actions = [
        button("Discard", "import-discard"),
        dbc.Button("Append" if into else "Import", id="import-start", color="primary", disabled=True),
    ]
    lead = f"{file_size(sum(path.stat().st_size for path in paths))}. Check that the table on the right is your data."
    title = f"Append {what} to {name}" if into else f"Import {what}"
    raw = panel("The file", html.Div(id="import-raw", className="raw-lines", tabIndex="0"))
    parsed = panel("As it will be read", table([], [], height=250, id="import-table"))
    roles = table([], _ROLE_COLUMNS, 330, id="import-roles")
    return [
        page_header(title, *actions, lead=lead, back=("Data", "/data")),
        html.Div(dbc.Alert("Reading the start of the file…", color="secondary"), id="import-verdict", role="status"),
        html.Div([raw, parsed], className="data-columns"),
        html.Div([panel("Columns", roles), _settings(start, name or _name_for(paths), into)], className="data-columns"),
        dcc.Store(id="import-upload", data={"token": token, "into": into}),
        dcc.Store(id="import-columns", data={key: start.get(key) for key in ("columns", "hold", "cell_units")}),
    ]


def _name_for(paths: list[Any]) -> str:
    stem = stem_of(paths[0].name)
    return stem if len(paths) == 1 else f"{stem} and {len(paths) - 1} more"


def _settings(start: dict[str, Any], name: str, into: int | None) -> html.Section:
    saved = list(imports.profiles(current_workspace()))
    profile = dbc.Select(saved, id="import-profile", placeholder="Use a saved profile", size="sm", disabled=not saved)
    fields: list[Any] = [
        field("Name of the data set", dbc.Input(value=name, id="import-name", size="sm", disabled=bool(into)))
    ]
    for key, (label, kind) in SETTINGS.items():
        props: dict[str, Any] = {"id": {"setting": key}, "value": _shown(start.get(key)), "size": "sm"}
        if isinstance(kind, dict):
            control = dbc.Select(_options(key, None), **props)
        else:
            control = dbc.Input(debounce=True, list="time-zones" if key == "timezone" else None, **props)
        fields.append(html.Label([html.Span(label, className="form-label"), control], className="field"))
    keep = dbc.Input(id="import-save-as", size="sm", placeholder="A name, to use them again", maxLength=100)
    fields.append(field("Save these settings as", keep))
    zones = html.Datalist([html.Option(value=it) for it in sorted(available_timezones()) if "/" in it], id="time-zones")
    tools = html.Div(profile, title="Saved profiles", **aria(label="Saved profiles"))
    return panel("Settings", html.Div(fields, className="settings-grid"), zones, tools=tools)


def _shown(value: Any) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _options(key: str, found: Any) -> list[dict[str, str]]:
    choices = SETTINGS[key][1]
    guess = {"label": f"{choices[found]} (found)" if found in choices else "Automatic", "value": "auto"}
    return [guess] + [{"label": label, "value": str(value)} for value, label in choices.items()]


def _profile(values: list[Any], by_column: dict[str, Any]) -> Profile:
    given = dict(by_column)
    for (key, (label, kind)), text in zip(SETTINGS.items(), values, strict=True):
        if isinstance(kind, dict):
            given[key] = next((value for value in kind if str(value) == text), None)
        elif text and text.strip():
            try:
                given[key] = kind(text.strip())
            except ValueError as error:
                raise InputError(f"{label} cannot be {text!r}. Enter a number, or leave it empty.") from error
    return Profile.from_json(given)


@callback(
    Output("import-verdict", "children"),
    Output("import-raw", "children"),
    Output("import-table", "rowData"),
    Output("import-table", "columnDefs"),
    Output("import-roles", "rowData"),
    Output("import-start", "disabled"),
    Input({"setting": ALL}, "value"),
    Input("import-columns", "data"),
    State("import-upload", "data"),
    role="engineer",
)
def _preview(values: list[Any], by_column: dict[str, Any], upload: dict[str, Any]) -> tuple[Any, ...]:
    try:
        paths = imports.uploaded(current_workspace(), upload["token"])
        reading = Reading(paths, _profile(values, by_column), head_only=True)
    except InputError as error:
        return _refusal(error, True), no_update, [], [], no_update, True
    try:
        export = reading.run()
        verdict, rows, columns, ready = _verdict(export, reading.is_whole), *_table(export), True
    except InputError as error:
        later_rows_may_tell = isinstance(error, Question) and error.setting == "day_first" and not reading.is_whole
        verdict, rows, columns, ready = _refusal(error, reading.is_whole), [], [], later_rows_may_tell
    _show_guesses(reading.profile, values)
    return verdict, _raw(reading), rows, columns, _roles(reading), not ready


def _show_guesses(found: Profile, values: list[Any]) -> None:
    for (key, (_, kind)), text in zip(SETTINGS.items(), values, strict=True):
        guess = None if text and text != "auto" else getattr(found, key)
        if isinstance(kind, dict):
            options = _options(key, guess)
            set_props({"setting": key}, {"options": options, "placeholder": "" if text else options[0]["label"]})
        else:
            set_props({"setting": key}, {"placeholder": "" if guess is None else f"{_shown(guess)} (found)"})


def _verdict(export: Export, is_whole: bool) -> dbc.Alert:
    dataset = export.dataset
    parts = [counted(len(dataset.tags), "tag"), counted(len(dataset.frame), "row")]
    parts += [counted(len(dataset.batch_rows()), "batch", "batches")] if "batch" in dataset.frame else []
    parts += [f"one every {time_span(dataset.period)}"] if dataset.period else []
    headline = html.Strong(("" if is_whole else "The start of the data: ") + ", ".join(parts) + ". ")
    return dbc.Alert([headline, " ".join(export.report.sentences()[1:])], color="secondary")


def _refusal(error: InputError, is_whole: bool) -> dbc.Alert:
    if not isinstance(error, Question):
        return dbc.Alert(for_the_screen(error), color="danger")
    answers = [
        dbc.Button(label, id={"answer": error.setting, "value": str(value)}, color="primary", size="sm")
        for value, label in SETTINGS[error.setting][1].items()
    ]
    wait = " Or import now: later rows may tell." * (not is_whole and error.setting == "day_first")
    return dbc.Alert([html.Span(for_the_screen(error) + wait), *answers], color="warning", className="question")


def _raw(reading: Reading) -> list[html.Div]:
    names = reading.header.line if reading.header else 0
    return [
        html.Div(line[:1000].replace("\t", " → "), className="names" if number == names else "")
        for number, line in enumerate(reading.lines[:RAW_LINES], 1)
    ]


def _table(export: Export) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    frame, units = export.dataset.frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS], export.dataset.units
    shown = pd.DataFrame({str(i): _texts(frame[name]) for i, name in enumerate(frame)})
    gap: dict[str, Any] = {"cellClassRules": {"gap": "params.value == 'gap'"}, "sortable": False}
    columns = [
        column(
            str(i), f"{name} [{units[name]}]" if name in units else name, minWidth=_width(name, shown[str(i)]), **gap
        )
        for i, name in enumerate(frame)
    ]
    return shown.to_dict("records"), columns


def _texts(values: pd.Series) -> pd.Series:
    if values.dtype.kind == "M":  # the month in words shows at a glance whether day and month were swapped
        return values.dt.strftime("%d %b %Y %H:%M:%S %Z").str.strip()
    text = values.map("{:z.8g}".format) if values.dtype.kind == "f" else values.astype("str")
    return text.where(values.notna(), "gap")


def _width(name: str, texts: pd.Series) -> int:
    return 26 + 8 * min(28, max(len(name) + 5, int(texts.str.len().max())))


def _roles(reading: Reading) -> list[dict[str, Any]]:
    if reading.header is None:
        return []
    return [
        {
            "column": name,
            "example": next(filter(None, cells), ""),
            "role": reading.profile.columns.get(name, ""),
            "holds": name in (reading.profile.hold or ()),
        }
        for name, cells in reading.header.sample.items()
    ]


@callback(
    Output("import-columns", "data"),
    Input("import-roles", "cellValueChanged"),
    State("import-roles", "rowData"),
    State("import-columns", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _change_column(changes: list[dict[str, Any]], rows: list[dict[str, Any]], given: dict[str, Any]) -> dict[str, Any]:
    for change in changes:
        name = change["data"]["column"]
        if change["colId"] == "role":
            given["columns"] = (given["columns"] or {}) | {name: change["value"]}
        else:
            others = [row["column"] for row in rows if row["holds"] and row["column"] != name]
            given["hold"] = others + [name] * bool(change["value"])
    return given


@callback(Input({"answer": ALL, "value": ALL}, "n_clicks"), prevent_initial_call=True, role="engineer")
def _answer(clicks: list[int | None]) -> None:
    if any(clicks):
        set_props({"setting": ctx.triggered_id["answer"]}, {"value": ctx.triggered_id["value"]})


@callback(
    Output({"setting": ALL}, "value"),
    Output("import-columns", "data", allow_duplicate=True),
    Input("import-profile", "value"),
    State("import-columns", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _use_profile(name: str, by_column: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    saved = imports.profiles(current_workspace()).get(name, Profile()).to_json()
    return [_shown(saved[key]) for key in SETTINGS], {key: saved[key] for key in by_column}


@callback(
    Input("import-start", "n_clicks"),
    State({"setting": ALL}, "value"),
    State("import-columns", "data"),
    State("import-upload", "data"),
    State("import-name", "value"),
    State("import-save-as", "value"),
    prevent_initial_call=True,
    role="engineer",
)
def _start(clicks: int, values: list[Any], by_column: Any, upload: Any, name: str, save_as: str | None) -> None:
    profile = _profile(values, by_column)
    job_id = imports.start(current_workspace(), upload["token"], profile, name or "", upload["into"], save_as or "")
    record("appended to data set" if upload["into"] else "imported data set", name)
    navigate(href("/data/import", job=job_id), replace=True)


@callback(
    Input("import-discard", "n_clicks"), State("import-upload", "data"), prevent_initial_call=True, role="engineer"
)
def _discard(clicks: int, upload: dict[str, Any]) -> None:
    imports.discard(current_workspace(), upload["token"])
    navigate("/data", replace=True)
