"""The feed of a batch, or a stretch of continuous data, that is stored in the workspace."""

from collections.abc import Hashable

from fdd_core.workspace import datasets, models
from fdd_web.context import whole_number
from fdd_web.monitor.feed import Feed, Run
from fdd_web.training import training_notice
from fdd_web.words import batch_title

CELLS_A_PART = 2_000_000
FEWEST_ROWS_A_PART = 10_000


def parts_of(record: datasets.DatasetRecord) -> list[range]:
    """Long continuous data is replayed a part at a time, which keeps the wait short."""
    size = max(FEWEST_ROWS_A_PART, CELLS_A_PART // len(record.tags))
    return [range(first, min(first + size, record.rows)) for first in range(0, record.rows, size)]


def part_of(record: datasets.DatasetRecord, number: str) -> range:
    parts = parts_of(record)
    return parts[min(whole_number(number), len(parts) - 1)]


class StoredFeed(Feed):
    """Its query holds `model`, `data`, and `batch` or `part`."""

    kind = "stored"

    def version(self) -> Hashable:
        model = models.get(self.workspace, whole_number(self.query.get("model")))
        return model.id, self._record().id, self._record().revision, self.query.get("batch"), self.query.get("part")

    def read(self) -> Run:
        model, record = models.load(self.workspace, whole_number(self.query.get("model"))), self._record()
        if record.batch_count:
            title = self.query.get("batch", "")
            data = datasets.load_batch(self.workspace, record.id, title)
            title = batch_title(title)
        else:
            rows = part_of(record, self.query.get("part", "0"))
            title, data = record.name, datasets.load_rows(self.workspace, record.id, rows.start, rows.stop)
        replay = model.replay(data)
        notice = training_notice(replay, self.query.get("batch", ""))
        return Run(title, replay, notices=[notice] if notice else [])

    def _record(self) -> datasets.DatasetRecord:
        return datasets.get(self.workspace, whole_number(self.query.get("data")))
