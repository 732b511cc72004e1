"""From a source's names for its tags to the unit's."""

from collections.abc import Iterable, Mapping
from typing import Any

from fdd_core.data.dataset import role_of

LABELS = ("batch", "phase", "mode")
_MOST_NAMES = 20_000


class TagNames:
    """Which of the unit's names a source's tag stands for: as mapped, or else the same but for case, or a role."""

    def __init__(self, wanted: Iterable[str], tag_map: Mapping[str, str]) -> None:
        self._sources = {name: tag_map.get(name) or name for name in (*wanted, *LABELS)}
        self._known: dict[str, list[str]] = {}

    @property
    def at_source(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._sources.values()))

    def of(self, tag: str) -> list[str]:
        if tag not in self._known:
            if len(self._known) > _MOST_NAMES:
                self._known.clear()
            exact = [name for name, source in self._sources.items() if source == tag]
            plain = tag.strip().casefold()
            found = exact or [name for name, source in self._sources.items() if source.strip().casefold() == plain]
            role = role_of(tag) or ""
            self._known[tag] = found + [role] * (self._sources.get(role) == role and role not in found)
        return self._known[tag]

    def rename(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for tag, value in values.items() for name in self.of(tag)}
