"""Add a unit. From the Monitor screen this is "follow a live CSV": pick a model and a file."""

from typing import Any

import dash

from fdd_core.workspace import models
from fdd_web.context import current_workspace, whole_number
from fdd_web.demo import demo_button
from fdd_web.live.unit_form import new_unit, unit_form
from fdd_web.widgets import empty_state, link_button

dash.register_page(__name__, path="/units/new", name="Add a unit")


def layout(source: str = "file", model: str | None = None) -> Any:
    workspace = current_workspace()
    if not (fitted := models.records(workspace)):
        advice = "A unit needs a model of its normal operation. Fit one first, or try a simulated plant."
        return empty_state("There is no model yet", advice, demo_button(), link_button("Fit a model", "/models/new"))
    return unit_form(new_unit(models.get(workspace, whole_number(model)) if model else fitted[0], str(source)))
