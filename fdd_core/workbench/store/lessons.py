"""Past alarms with their causes and fixes, and which of them a new alarm looks like."""

import time
from dataclasses import dataclass
from functools import lru_cache

import orjson

from fdd_core.errors import InputError
from fdd_core.model.replay import Replay
from fdd_core.workbench.memory import Fingerprint, Match, recall
from fdd_core.workbench.store.notes import checked
from fdd_core.workspace.workspace import Workspace

MOST_SHOWN = 3


@dataclass(frozen=True)
class Episode:
    """Where an alarm stood: the rows of one batch of one source."""

    source: str
    batch: str
    raised: int
    last: int

    def overlaps(self, other: "Episode") -> bool:
        same_batch = (self.source, self.batch) == (other.source, other.batch)
        return same_batch and self.raised <= other.last and other.raised <= self.last


@dataclass(frozen=True)
class Lesson(Episode):
    id: int
    title: str
    cause: str
    fix: str
    user: str
    time: float


@dataclass(frozen=True)
class Recollection:
    own: Lesson | None  # what was recorded for this very alarm
    alike: list[Match[Lesson]]  # one for each cause, the most alike first
    known: int  # past faults with any of these tags

    @property
    def sentence(self) -> str:
        if self.own:
            return f"Recorded cause: {_told(self.own)}"
        if not self.alike:
            return "No past fault on record looks like this one." if self.known else ""
        best, *others = (match.label for match in self.alike)
        return f"Like {best.title}: {_told(best)}" + "".join(
            f" Also like {it.title}: {_ended(it.cause)}" for it in others
        )


def teach(
    workspace: Workspace, episode: Episode, replay: Replay, title: str, cause: str | None, fix: str | None, user: str
) -> None:
    """Record an alarm's cause and fix, in place of any that it had."""
    row = vars(episode) | {
        "title": title,
        "cause": checked(cause, "The cause is empty. Say what was wrong, in words that the next shift will know."),
        "fix": checked(fix),
        "user": user,
        "time": time.time(),
        "fingerprint": orjson.dumps(Fingerprint.of(replay, episode.raised, episode.last).to_plain()).decode(),
    }
    with workspace.transaction() as connection:
        connection.execute(
            "DELETE FROM lessons WHERE source = :source AND batch = :batch AND raised <= :last AND :raised <= last", row
        )
        connection.execute(f"INSERT INTO lessons ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)


def forget(workspace: Workspace, lesson_id: int) -> str:
    """Gives the lesson in words."""
    if not (rows := workspace.query("DELETE FROM lessons WHERE id = ? RETURNING title, cause", (lesson_id,))):
        raise InputError("This cause has been removed or changed meanwhile. Reload the page.")
    return ": ".join(rows[0])


def of_source(workspace: Workspace, source: str) -> list[Lesson]:
    return [Lesson(**row) for row in workspace.query(f"SELECT {_COLUMNS} FROM lessons WHERE source = ?", (source,))]


def recollect(workspace: Workspace, episode: Episode, replay: Replay) -> Recollection:
    tags = set(replay.model.tags)
    revision = tuple(workspace.query("SELECT count(*), max(id) FROM lessons")[0])
    related = [(lesson, mark) for lesson, mark in _all(workspace, revision) if not tags.isdisjoint(mark.tags)]
    others = [(lesson, mark) for lesson, mark in related if not lesson.overlaps(episode)]
    by_cause: dict[str, Match[Lesson]] = {}
    for match in recall(Fingerprint.of(replay, episode.raised, episode.last), others) if others else []:
        by_cause.setdefault(match.label.cause.casefold(), match)
    own = next((lesson for lesson, _ in related if lesson.overlaps(episode)), None)
    return Recollection(own, list(by_cause.values())[:MOST_SHOWN], len(others))


_COLUMNS = ", ".join(Lesson.__dataclass_fields__)


@lru_cache(maxsize=1)
def _all(workspace: Workspace, _revision: tuple) -> list[tuple[Lesson, Fingerprint]]:
    rows = workspace.query(f"SELECT fingerprint, {_COLUMNS} FROM lessons")
    return [(Lesson(*rest), Fingerprint.from_plain(orjson.loads(plain))) for plain, *rest in rows]


def _ended(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def _told(lesson: Lesson) -> str:
    return _ended(lesson.cause) + (f" Fix: {_ended(lesson.fix)}" if lesson.fix else "")
