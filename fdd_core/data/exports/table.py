"""What has been read of the files, before it is put in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fdd_core.data.cells import Cells
from fdd_core.data.dataset import ROLES
from fdd_core.data.times import Stamps
from fdd_core.errors import InputError

# Keys of a Table's cells that are no tags. A NUL cannot start a name.
NAME, VALUE, UNIT, FILE, CAPTION = "\0name", "\0value", "\0unit", "\0file", "\0caption"
QUALITY, DETAIL = "\0quality ", "\0detail "  # followed by the value's key, or by the column


@dataclass
class Table:
    """Wide: a key per tag and label. Long: NAME and VALUE, and the labels."""

    rows: int
    stamps: Stamps | None
    cells: dict[str, Cells] = field(default_factory=dict)

    @classmethod
    def stack(cls, tables: Sequence["Table"]) -> "Table":
        """One under another. It empties them as it goes, so that the data is never in memory twice."""
        timed = [table.stamps for table in tables if table.stamps is not None]
        if 0 < len(timed) < len(tables):
            raise InputError("Some of the files have a time column and others have none. Import them apart.")
        stacked = cls(sum(table.rows for table in tables), Stamps.stack(timed) if timed else None)
        del timed
        for table in tables:
            table.stamps = None
        for key in dict.fromkeys(key for table in tables for key in table.cells):
            stacked.cells[key] = Cells.stack([table.cells.pop(key, table.rows) for table in tables])
        return stacked

    def keep(self, rows: np.ndarray) -> None:
        """Keep these rows only: a mask, or positions in a new order."""
        if rows.dtype == bool and rows.all():
            return
        self.rows = int(rows.sum()) if rows.dtype == bool else len(rows)
        self.stamps = None if self.stamps is None else self.stamps[rows]
        for key in self.cells:
            self.cells[key] = self.cells[key][rows]

    @property
    def is_long(self) -> bool:
        return NAME in self.cells

    @property
    def tags(self) -> list[str]:
        return [key for key in self.cells if not key.startswith("\0") and key not in ROLES]

    def use_captions(self, key: str) -> "Table":
        """Tables that stood one under another become the tags or the batches that their captions name."""
        captions = self.cells.pop(CAPTION, None)
        if captions is None or len(captions.texts) < 2 or key in self.cells:
            return self
        if key == NAME and len(self.tags) == 1:
            (long,) = self.melted()
            long.cells[NAME] = captions[self.cells[self.tags[0]].filled]
            return long
        self.cells["batch" if key == "batch" else "caption"] = captions
        return self

    def melted(self) -> list["Table"]:
        """A wide table as a long one per tag."""
        shared = {key: cells for key, cells in self.cells.items() if key in (*ROLES, FILE)}
        tables = []
        for tag in self.tags:
            cells = {NAME: Cells.repeated(tag, self.rows), VALUE: self.cells[tag], **shared}
            extras = {QUALITY + VALUE: QUALITY + tag, UNIT: UNIT}
            cells |= {key: self.cells[own] for key, own in extras.items() if own in self.cells}
            tables.append(Table(self.rows, self.stamps, cells))
            tables[-1].keep(self.cells[tag].filled)
        return tables
