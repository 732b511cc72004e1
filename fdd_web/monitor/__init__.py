"""The monitor screen: control charts, alarms and diagnosis of whatever a feed gives."""

from fdd_web.monitor.feed import Feed, Run
from fdd_web.monitor.screen import monitor

__all__ = ["Feed", "Run", "monitor"]
