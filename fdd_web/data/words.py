"""Addresses and phrases that the Data screens share."""

import re
from typing import Any

from fdd_core.workspace.datasets import DatasetRecord
from fdd_web.context import href


def dataset_address(dataset_id: int | str, tab: str | None = None, **more: Any) -> str:
    return href("/data/set", data=dataset_id, tab=tab, **more)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= (2 if unit == "days" else 1) * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def length(rows: float, period: float | None) -> str:
    return duration(rows * period) if period else f"{rows:,.0f} rows"


def file_size(size: int) -> str:
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{-(-size // 1024):,} kB"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def span_of(record: DatasetRecord) -> str:
    return f"{record.start[:16]} to {record.end[:16]}".replace("T", " ") if record.start and record.end else ""


def for_the_screen(message: object) -> str:
    """A refusal without its hints on command-line options."""
    return re.sub(r" \(--[^)]*\)", "", str(message))


def batch_title(name: str) -> str:
    return f"Batch {name}" if name.isdecimal() else name
