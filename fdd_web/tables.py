"""Tables on the screen and as downloads."""

from typing import Any

import dash_ag_grid
import pandas as pd
from dash import dcc

from fdd_core.data.export import csv_text

ROW_HEIGHT = 34


def column(name: str, header: str, number: str | None = None, link: str | None = None, **more: Any) -> dict[str, Any]:
    """`number` is a d3 format such as ".1%"; `link` is the field of a row that holds the cell's address."""
    # The grid would guess a type from the first row, and blank every cell that does not fit it.
    definition: dict[str, Any] = {"field": name, "headerName": header, "cellDataType": "number" if number else False}
    if number:
        formatter = f"params.value == null ? '' : d3.format('{number}')(params.value)"
        definition |= {"type": "rightAligned", "valueFormatter": {"function": formatter}}
    if link:
        definition |= {"cellRenderer": "Link", "cellRendererParams": {"addressField": link}}
    return definition | more


def table(
    rows: list[dict[str, Any]] | None,
    columns: list[dict[str, Any]],
    height: int | str | None = None,
    options: dict[str, Any] | None = None,
    **props: Any,
) -> dash_ag_grid.AgGrid:
    """A sortable grid that draws only the rows in view. Without `height` it fits its rows, up to fourteen."""
    fitted = ROW_HEIGHT * (min(max(len(rows or ()), 2), 14) + 1) + 4
    shared = {
        "rowHeight": ROW_HEIGHT,
        "headerHeight": ROW_HEIGHT,
        "suppressFieldDotNotation": True,  # tag names hold dots
        "enableCellTextSelection": True,
        "animateRows": False,
        "localeText": {"noRowsToShow": "Nothing to show"},
    }
    return dash_ag_grid.AgGrid(
        rowData=rows,
        columnDefs=columns,
        defaultColDef={"flex": 1, "minWidth": 80},
        dashGridOptions=shared | (options or {}),
        style={"height": height or fitted},
        **props,
    )


def csv_download(frame: pd.DataFrame, filename: str) -> dict[str, Any]:
    """The `data` of a dcc.Download. The byte-order mark tells Excel that it is UTF-8."""
    return dcc.send_bytes(csv_text(frame).encode("utf-8-sig"), filename, type="text/csv")
