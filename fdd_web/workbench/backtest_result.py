"""What a back-test found: the alarms gained and lost, beside what is known of their batches."""

from statistics import median
from typing import Any

import dash_bootstrap_components as dbc
from dash import html

from fdd_core.model.diagnosis import duration
from fdd_core.workbench.store import lessons
from fdd_core.workbench.store.standing import BAD, GOOD, Standing
from fdd_core.workspace.jobs import Job
from fdd_web.context import current_workspace
from fdd_web.widgets import figure_tile
from fdd_web.workbench.frame import BATCH, Place
from fdd_web.workbench.listing import LINK, listing

MOST_LISTED = 5000


def backtest_result(job: Job) -> html.Div:
    place, outcomes = Place.of(job.arguments["new"], job.arguments["source"]), job.result
    standing = Standing.of(place.source, place.record.id)
    causes = {lesson.batch: lesson.cause for lesson in lessons.of_source(current_workspace(), place.source.key)}
    found = [(outcome, change) for outcome in outcomes for change in outcome["changes"]]
    rows = [
        {
            "Batch": place.name_of(outcome["run"]),
            "Alarm": change["change"].capitalize(),
            "Raised": change["time"] or f"sample {change['row'] + 1}",
            "Peak": round(change["severity"], 1),
            "Diagnosis": change["sentence"],
            "Standing": (standing.of_batch(outcome["run"]) or "trained on" * outcome["trained_on"]).capitalize()
            or None,
            "Cause": causes.get(outcome["run"]),
            LINK: place.link(
                BATCH, batch=outcome["run"], model=job.arguments["old" if change["change"] == "lost" else "new"]
            ),
        }
        for outcome, change in sorted(found, key=lambda it: ("lost", "gained", "kept").index(it[1]["change"]))
    ]
    leads = [change["earlier_by"] for _, change in found if change["change"] == "kept"]
    tiles = [
        _changed("Gained", rows),
        _changed("Lost", rows),
        figure_tile("Alarms kept", len(leads), _timing(leads, place.model.period)),
        figure_tile("Runs tested", sum(not it["problem"] for it in outcomes), _trained(outcomes)),
    ]
    refused = [it for it in outcomes if it["problem"]]
    title = "Every alarm of either version" if len(rows) <= MOST_LISTED else f"The first {MOST_LISTED:,} alarms"
    return html.Div(
        [
            dbc.Alert(f"{len(refused)} could not be tested. {refused[0]['problem']}", color="warning")
            if refused
            else None,
            html.Div(tiles, className="figure-tiles"),
            listing(title, "backtest", rows[:MOST_LISTED], height=min(34 * len(rows) + 72, 280)) if rows else None,
        ],
        id="backtest-result",
    )


def _changed(change: str, rows: list[dict[str, Any]]) -> html.Div:
    own = [((row["Standing"] or "").lower(), row["Cause"]) for row in rows if row["Alarm"] == change]
    good = sum(standing in GOOD for standing, _ in own)
    bad = sum(standing in BAD or (bool(cause) and standing not in GOOD) for standing, cause in own)
    note = f"{good} in batches known to be good, {bad} in ones known to be bad" if good or bad else None
    return figure_tile(f"Alarms {change.lower()}", len(own), note)


def _timing(leads: list[int], period: float | None) -> str | None:
    if not leads:
        return None
    lead = round(median(leads))
    return (
        f"typically {duration(abs(lead), period)} {'earlier' if lead > 0 else 'later'}"
        if lead
        else "typically at the same moment"
    )


def _trained(outcomes: list[dict[str, Any]]) -> str | None:
    count = sum(outcome["trained_on"] for outcome in outcomes)
    return f"{count} were training data, which raises fewer alarms than new data" if count else None
