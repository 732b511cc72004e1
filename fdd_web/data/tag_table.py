"""Each tag's health, with its unit and description to edit."""

from typing import Any

from dash import Input, State, html

from fdd_core.data.health import TagHealth
from fdd_core.workspace import datasets, preparation
from fdd_web.access import allowed, callback, record
from fdd_web.context import current_workspace
from fdd_web.data.words import dataset_address
from fdd_web.tables import column, table
from fdd_web.widgets import panel
from fdd_web.words import counted, length


def tag_table(data: datasets.DatasetRecord) -> html.Section:
    health = preparation.health(current_workspace(), data.id)
    edit: dict[str, Any] = (
        {"editable": True, "cellClass": "editable", "cellDataType": "text"} if allowed("engineer") else {}
    )
    columns = [
        column("tag", "Tag", link="trend", flex=2, filter=True, tooltipField="tag"),
        column("description", "Description", flex=2, **edit),
        column("unit", "Unit", maxWidth=90, **edit),
        column("concern", "Health", flex=2, minWidth=190, cellClassRules={"concern": "params.value != 'Fine'"}),
        column("values", "Values", flex=2),
        column("coverage", "Coverage", number=".1%"),
        column("gaps", "Gaps", number=",", maxWidth=80),
        column("gap", "Longest gap", type="rightAligned", sortable=False, minWidth=115),
        column("flat", "Longest flat", type="rightAligned", sortable=False, minWidth=115),
        column("spikes", "Spikes", number=",", maxWidth=85),
    ]
    options = {"singleClickEdit": True, "stopEditingWhenCellsLoseFocus": True}
    grid = table([_row(data, tag) for tag in health], columns, options=options, id="tag-table")
    concerns = sum(bool(tag.concern) for tag in health)
    title = f"{counted(len(health), 'tag')}, " + (f"{concerns:,} worth a look" if concerns else "all healthy")
    hint = html.Span("Click a description or unit to change it." if edit else "", className="quiet")
    return panel(title, grid, tools=hint)


def _row(data: datasets.DatasetRecord, tag: TagHealth) -> dict[str, Any]:
    return {
        "tag": tag.tag,
        "trend": dataset_address(data.id, "trends", tag=tag.tag),
        "description": data.descriptions.get(tag.tag, ""),
        "unit": data.units.get(tag.tag, ""),
        "concern": f"◆ {tag.concern}" if tag.concern else "Fine",
        "values": tag.values,
        "coverage": tag.coverage,
        "gaps": tag.gaps,
        "gap": length(tag.longest_gap, data.period) if tag.gaps else "",
        "flat": length(tag.longest_flat, data.period) if tag.longest_flat > 2 else "",
        "spikes": tag.spikes,
    }


@callback(
    Input("tag-table", "cellValueChanged"), State("dataset-id", "data"), prevent_initial_call=True, role="engineer"
)
def _describe(changes: list[dict[str, Any]], dataset_id: int) -> None:
    for change in changes:
        row = change["data"]
        datasets.describe(current_workspace(), dataset_id, row["tag"], row["unit"] or "", row["description"] or "")
        record("described tag", row["tag"])
