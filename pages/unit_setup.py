"""Change or delete a unit."""

from typing import Any

import dash

from fdd_core.live import units
from fdd_web.context import current_workspace, whole_number
from fdd_web.live.unit_form import unit_form

dash.register_page(__name__, path="/unit/setup", name="Unit set-up")


def layout(id: str | None = None) -> Any:
    return unit_form(units.get(current_workspace(), whole_number(id)))
