"""The alarm journal, and with ?alarm=ID one alarm's own page. Notifications link to that address."""

from typing import Any

import dash

from fdd_web.context import whole_number
from fdd_web.live.alarm_screen import alarm_screen
from fdd_web.live.journal_screen import journal_screen

dash.register_page(__name__, path="/journal", name="Alarms", nav="top", order=1, icon="bell")


def layout(alarm: str | None = None, unit: str | None = None, text: str = "") -> Any:
    if alarm:
        return alarm_screen(whole_number(alarm))
    return journal_screen(whole_number(unit) if unit else None, str(text))
