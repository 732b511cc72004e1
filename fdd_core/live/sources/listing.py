"""The files at a watched path, followed through renaming: which of them have something new."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any

from fdd_core.live.sources import folders
from fdd_core.live.sources.base import Status
from fdd_core.live.sources.tail import Place, Tail

RESTING = 3600  # seconds by which a file is older than the newest


class Listing:
    """With `side_by_side`, the files hold different tags and all grow. `state()` is JSON."""

    def __init__(self, path: str, allowed: Sequence[Path], side_by_side: bool, state: Mapping[str, Any]) -> None:
        self.path, self._allowed, self._side_by_side = folders.confined(path, allowed), allowed, side_by_side
        self.tails = {name: Tail(Path(name), Place(**place)) for name, place in state.items()}
        self.problems: dict[str, str] = {}  # why a file cannot be read
        self.last_modified = 0  # nanoseconds
        self._any_present = False
        self._settled: dict[str, Any] | None = None  # the files when there was last nothing to do

    def _present(self) -> dict[str, os.stat_result]:
        path, allowed = self.path, self._allowed
        try:
            stat = path.stat()  # once, since every unit asks many times a second
        except FileNotFoundError:
            stat = None
        if stat and S_ISDIR(stat.st_mode):
            files = folders.tables_in(folders.confined(str(path), allowed), allowed)
            return {str(file): file.stat() for file in files}
        present = {str(path): stat} if stat and S_ISREG(stat.st_mode) else {}
        inodes = {tail.place.inode for tail in self.tails.values() if tail.place.offset}
        if unread := inodes - {str(stat.st_ino) for stat in present.values()}:  # rotated: finish it under its new name
            renamed = (it for it in path.parent.iterdir() if it.is_file() and str(it.stat().st_ino) in unread)
            return {str(file): file.stat() for file in renamed} | present
        return present

    def look(self) -> list[tuple[Tail, os.stat_result]]:
        """The files that have changed, in the order of their names."""
        present = self._present()
        marks = {name: (it.st_ino, it.st_size, it.st_mtime_ns) for name, it in present.items()}
        if marks == self._settled:
            return []
        by_inode = {tail.place.inode: tail for tail in self.tails.values() if tail.place.inode not in ("", "0")}
        tails = {name: by_inode.pop(str(it.st_ino)) for name, it in present.items() if str(it.st_ino) in by_inode}
        unclaimed = {name: tail for name, tail in self.tails.items() if by_inode.get(tail.place.inode, tail) is tail}
        claimed = set(map(id, tails.values()))
        for name in present.keys() - tails.keys():  # a file saved anew under its old name may just have grown
            tails[name] = old if (old := unclaimed.get(name)) and id(old) not in claimed else Tail(Path(name), Place())
        self.tails = {name: tails[name] for name in present} or self.tails
        self.problems = {name: text for name, text in self.problems.items() if name in present}
        self._any_present = bool(present)
        self.last_modified = max((stat.st_mtime_ns for stat in present.values()), default=0)
        changed = [(name, it) for name, it in present.items() if tails[name].has_news(it, self.is_superseded(it))]
        for name, _ in changed:
            tails[name].path = folders.confined(name, self._allowed)
        self._settled = None if changed else marks
        return [(tails[name], stat) for name, stat in changed]

    def is_superseded(self, stat: os.stat_result) -> bool:
        """Whether the logger has moved on to a newer file."""
        return stat.st_mtime_ns < self.last_modified and not self._side_by_side

    @property
    def status(self) -> Status:
        if self.problems:
            return Status(len(self.problems) < len(self.tails), next(iter(self.problems.values())))
        if self._any_present or self.path.is_dir():
            return Status(True, f"Following {self.path}.")
        return Status(False, f"There is no file {self.path}. FDD waits for it.")

    def rest_old_files(self) -> None:
        for tail in self.tails.values():
            if tail.place.size >= 0 and tail.place.modified < self.last_modified - RESTING * 1e9:
                tail.rest()

    def state(self) -> dict[str, Any]:
        return {name: dict(vars(tail.place)) for name, tail in self.tails.items()}
