"""A sortable table in a panel, which downloads as CSV."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from dash import MATCH, Input, Output, State, ctx, dcc, html, no_update

from fdd_core.workbench.store.standing import BAD
from fdd_web.access import callback
from fdd_web.tables import column, csv_download, table
from fdd_web.widgets import button, panel

LINK = "_link"  # where the first column leads. Fields that begin with _ are neither shown nor exported
LETTER, PADDING, WIDEST = 7.2, 40, 420  # pixels
TICKS = {"rowSelection": {"mode": "multiRow"}, "selectionColumnDef": {"width": 44}}
NOTABLE = ["Abnormal", "Lost", "Gained", "Trained on, but odd", *map(str.capitalize, BAD)]
STANDING_OUT = {"attention": f"{NOTABLE}.includes(params.value)"}


def grid_id(name: Any) -> dict[str, Any]:
    return {"listing": name, "part": "grid"}


def listing(
    title: str, name: str, rows: Sequence[dict[Any, Any]], *tools: Any, height: int | None = None, ticks: bool = False
) -> html.Section:
    """Columns are the rows' keys, less those that are None throughout. `name` is also the file's."""
    headers = [key for key in rows[0] if key == LINK or any(row[key] is not None for row in rows)]
    columns = [_column(key, [row[key] for row in rows]) for key in headers if not key.startswith("_")]
    if LINK in headers:
        columns[0] |= column(columns[0]["field"], columns[0]["headerName"], link=LINK)
    cells = [{key: row[key] for key in headers} for row in rows]
    grid = table(cells, columns, height, TICKS if ticks else None, id=grid_id(name))
    export = button("CSV", {"listing": name, "part": "export"}, "viewer", "download", size="sm")
    download = dcc.Download(id={"listing": name, "part": "file"})
    return panel(title, grid, download, tools=html.Div([*tools, export], className="actions"), id=f"{name}-listing")


def _column(header: str, values: list[Any]) -> dict[str, Any]:
    if any(isinstance(value, int | float) for value in values):
        number = ",.6~g" if any(value and abs(value) < 1e6 for value in values) else "~g"
        return column(header, header, number, minWidth=PADDING + LETTER * min(len(header), 24), headerTooltip=header)
    width = min(PADDING + LETTER * max(len(text or "") for text in [header, *values]), WIDEST)
    look: dict[str, Any] = {
        "minWidth": min(width, 260),
        "flex": width / 100,
        "tooltipField": header,
        "cellClassRules": STANDING_OUT,
    }
    numbered = all(text and text.isdecimal() for text in values)  # so that batch 9 sorts before batch 10
    return column(header, header, **look) | ({"comparator": {"function": "byNumber"}} if numbered else {})


@callback(
    Output({"listing": MATCH, "part": "file"}, "data"),
    Input({"listing": MATCH, "part": "export"}, "n_clicks"),
    State(grid_id(MATCH), "rowData"),
    State(grid_id(MATCH), "columnDefs"),
    prevent_initial_call=True,
    role="viewer",
)
def _export(clicks: int | None, rows: list[dict[str, Any]], columns: list[dict[str, Any]]) -> Any:
    frame = pd.DataFrame(rows, columns=[it["field"] for it in columns])
    return csv_download(frame, f"{ctx.triggered_id['listing']}.csv") if clicks else no_update
