"""Where live values come from. A new kind is one file and one line here."""

import pkgutil

from fdd_core.errors import InputError
from fdd_core.live.sources.base import Source

# The keys are stored in workspaces. A kind is imported when first used, and imports its own library later still.
SOURCES: dict[str, str] = {
    "file": "files:FileSource",
    "opcua": "opcua:OpcUaSource",
    "mqtt": "mqtt:MqttSource",
    "push": "push:PushSource",
    "simulator": "simulator:SimulatorSource",
}


def source_kind(name: str) -> type[Source]:
    if name not in SOURCES:
        raise InputError(f"There is no kind of source named {name!r}. Choose one of {', '.join(SOURCES)}.")
    return pkgutil.resolve_name(f"{__name__}.{SOURCES[name]}")
