"""Why some batches differ: from the good ones, or from another batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from dash import Input, Output, State, dcc, html

from fdd_core.model.replay import Replay
from fdd_core.workbench.profiles import LARGEST, profile_of
from fdd_web import charts
from fdd_web.access import callback
from fdd_web.words import batch_title
from fdd_web.workbench import batch_figures, words
from fdd_web.workbench.frame import Place, captioned, labelled

MOST_BATCHES = 8
MOST_MAPPED_TAGS = 8
TAGS_AT_FIRST, MOST_TAGS = 4, 12
NOTABLE = 2.0  # standard deviations


def differences(place: Place, batches: Sequence[str], against: str | None = None) -> html.Div:
    """One to a page."""
    shown = list(batches[:MOST_BATCHES])
    replays = _replays(place, [*shown, against] if against else shown)
    table, sizes = _profiles([replays[batch] for batch in shown], replays[against] if against else None)
    other = batch_title(against) if against else "normal"
    timing = words.timing(replays[shown[0]]) if len(shown) == 1 and not against else []
    findings = "; ".join(_findings(table, sizes) + timing) or f"no tag by itself stays more than {NOTABLE:g} SD away"
    some = f" The first {MOST_BATCHES} of the {len(batches)} are shown." * (len(batches) > MOST_BATCHES)
    # An alarm's cause can stay inside its band, and be off only against the other tags.
    blamed = [words.first_suspect(replays[batch]) for batch in shown if not against]
    first = list(dict.fromkeys(filter(None, [*blamed, *table.columns])))[:TAGS_AT_FIRST]
    mapped = table.iloc[:, :MOST_MAPPED_TAGS]
    heat = charts.graph(batch_figures.differences_map(mapped), 20 * mapped.shape[1] + 60, toolbar=False)
    tags = dcc.Dropdown(place.model.tags, first, multi=True, id="comparison-tags", placeholder="Choose tags to chart")
    return html.Div(
        [
            html.P(f"Against {other}, in standard deviations (SD): {findings}.{some}", className="finding"),
            _key(place, replays, explained=len(shown) > 1),
            html.Div(_overlays(replays, first), id="comparison-charts", className="chart-grid"),
            html.Div([labelled("Tags", tags)], className="actions mb-2"),
            heat if place.model.is_batch else None,
            dcc.Store(id="comparison-of", data={"place": place.query, "batches": list(replays)}),
        ],
        className="comparison",
    )


def _key(place: Place, replays: dict[str, Replay], explained: bool) -> html.Div:
    """Batches that were selected together may each have their own cause."""
    entries = []
    for number, (name, replay) in enumerate(replays.items()):
        own = (words.timing(replay) + _findings(*_profiles([replay], None)))[:1] if explained else []
        colour = html.I(style={"background": batch_figures.colour_of(number)})
        entries.append(html.Span([colour, ": ".join([place.name_of(name), *own])]))
    return html.Div([*entries, html.Span([html.I(className="band"), "normal band"])], className="colour-key")


def _profiles(replays: list[Replay], other: Replay | None) -> tuple[pd.DataFrame, pd.Series]:
    """Segments x tags, and each tag's root mean square; the largest first."""
    table = _mean_profile(replays) - (_mean_profile([other]) if other else 0)
    # Sample by sample where that can be done, since noise and spikes vanish in a segment's mean.
    squares = (table if other else _measured_deviations(replays)) ** 2
    sizes = np.sqrt(squares.mean().fillna(0)).sort_values(ascending=False, kind="stable")
    return table[sizes.index], sizes


def _measured_deviations(replays: list[Replay]) -> pd.DataFrame:
    """A gap that is filled in during an upset follows the upset, and says nothing of its own tag."""
    return pd.concat([replay.deviations.mask(replay.filled) for replay in replays])


def _replays(place: Place, batches: Sequence[str]) -> dict[str, Replay]:
    return {batch: place.source.replay(batch, place.record.id) for batch in batches[: MOST_BATCHES + 1]}


def _mean_profile(replays: list[Replay]) -> pd.DataFrame:
    """A continuous stretch has one segment."""
    model = replays[0].model
    if not model.is_batch:
        return _measured_deviations(replays).mean().fillna(0).to_frame().T
    return pd.DataFrame(np.mean([profile_of(it)[:, : len(model.tags)] for it in replays], axis=0), columns=model.tags)


def _findings(table: pd.DataFrame, sizes: pd.Series) -> list[str]:
    parts = []
    for tag, course in table.iloc[:, :3].items():
        worst = int(course.abs().to_numpy().argmax())
        when = f" at {(worst + 1) / len(course):.0%} of the batch" if len(course) > 1 else ""
        size = f"over {LARGEST:g}" if abs(course[worst]) >= LARGEST else f"{abs(course[worst]):.1f}"
        if abs(course[worst]) >= max(NOTABLE, sizes[tag] / 2):
            parts.append(f"{tag} is {size} SD {'high' if course[worst] > 0 else 'low'}{when}")
        elif sizes[tag] >= NOTABLE:
            parts.append(f"{tag} scatters by {sizes[tag]:.1f} SD")
    return parts


def _overlays(replays: dict[str, Replay], tags: list[str]) -> list[Any]:
    model = next(iter(replays.values())).model
    return [
        captioned(words.tag_title(model, tag), batch_figures.overlay(replays, tag))
        for tag in tags[:MOST_TAGS]
        if tag in model.tags
    ]


@callback(
    Output("comparison-charts", "children"),
    Input("comparison-tags", "value"),
    State("comparison-of", "data"),
    prevent_initial_call=True,
    role="viewer",
)
def _chart_tags(tags: list[str] | None, of: dict[str, Any]) -> list[Any]:
    return _overlays(_replays(Place.of(**of["place"]), of["batches"]), tags or [])
