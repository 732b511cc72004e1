"""What each import read and left out, its original files, and the drop zone for more."""

import json
from typing import Any

import dash_bootstrap_components as dbc
from dash import ALL, Input, Output, State, ctx, dcc, html, no_update

from fdd_core.data.profile import Profile
from fdd_core.errors import InputError
from fdd_core.workspace import datasets, imports
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace, notify
from fdd_web.data.uploads import drop_zone
from fdd_web.data.words import file_size
from fdd_web.tables import column, table
from fdd_web.widgets import button, local_time, panel
from fdd_web.words import counted

LISTED_FILES, LISTED_IMPORTS = 2000, 20
_GAP_COLUMNS = [column("tag", "Tag"), column("text", "Read as a gap", flex=2), column("count", "Cells", number=",")]


def file_list(data: datasets.DatasetRecord) -> list[Any]:
    history = list(enumerate(imports.history(current_workspace(), data.id)))[::-1]
    reports: list[Any] = [
        _import(data.id, number, entry, is_open=position < LISTED_IMPORTS)
        for position, (number, entry) in enumerate(history)
    ]
    none = html.P("This data set was made inside FDD, so it has no original files.", className="quiet")
    zone = drop_zone("Drop more files to append them. Rows that are here already are not repeated.", into=data.id)
    return [zone, *(reports or [none]), dcc.Download(id="profile-file")]


def report(entry: dict[str, Any]) -> html.Ul:
    return html.Ul([html.Li(sentence) for sentence in entry["sentences"]], className="import-report")


def _import(dataset_id: int, number: int, entry: dict[str, Any], is_open: bool) -> html.Section:
    files = imports.originals(current_workspace(), dataset_id, number)
    links = [
        html.A(f"{file.name} ({file_size(file.stat().st_size)})", href=f"/data-files/{dataset_id}/{number}/{position}")
        for position, file in enumerate(files[:LISTED_FILES])
    ]
    originals = html.Details(
        [html.Summary(counted(len(files), "original file")), html.Div(links, className="original-files")],
        open=len(files) < 6,
    )
    gaps = [{"tag": tag, "text": text, "count": n} for tag, texts in entry["gaps"].items() for text, n in texts.items()]
    keep = [
        dbc.Input(id={"profile-name": number}, placeholder="Name of a profile", size="sm", maxLength=100),
        button("Save settings", {"profile-save": number}, size="sm"),
    ]
    tools = [*keep * allowed("engineer"), button("Download settings", {"profile-get": number}, size="sm")]
    left, right = [report(entry), originals], table(gaps, _GAP_COLUMNS) if gaps and is_open else None
    body = html.Div([html.Div(left), html.Div(right)], className="data-columns")
    return panel(f"Imported {local_time(entry['at'])}", body, tools=html.Div(tools, className="actions one-line"))


def _profile(dataset_id: int, number: int) -> Profile:
    return Profile.from_json(imports.history(current_workspace(), dataset_id)[number]["profile"])


@callback(
    Input({"profile-save": ALL}, "n_clicks"),
    State({"profile-name": ALL}, "value"),
    State("dataset-id", "data"),
    prevent_initial_call=True,
    role="engineer",
)
def _save(clicks: list[int | None], names: list[str | None], dataset_id: int) -> None:
    if any(clicks):
        number = ctx.triggered_id["profile-save"]
        if not (name := (names[-1 - number] or "").strip()):
            raise InputError("The profile has no name. Type one beside the button.")
        imports.save_profile(current_workspace(), name, _profile(dataset_id, number))
        record("saved profile", name)
        notify(f"Saved as {name}. Choose it when you import the next file, or for a live file.")


@callback(
    Output("profile-file", "data"),
    Input({"profile-get": ALL}, "n_clicks"),
    State("dataset-id", "data"),
    prevent_initial_call=True,
    role="viewer",
)
def _download(clicks: list[int | None], dataset_id: int) -> Any:
    if not any(clicks):
        return no_update
    profile = _profile(dataset_id, ctx.triggered_id["profile-get"])
    return dcc.send_string(json.dumps(profile.to_json(), indent=2), "profile.json")
