"""Who may do what, and the record of who did it."""

from fdd_web.access.gate import protect
from fdd_web.access.identity import allowed, record, user_name
from fdd_web.access.rules import callback, requires

__all__ = ["allowed", "callback", "protect", "record", "requires", "user_name"]
