"""Addresses and phrases that the Data screens share."""

import re
from typing import Any

from fdd_core.workspace.datasets import DatasetRecord
from fdd_web.context import href
from fdd_web.words import to_the_minute


def dataset_address(dataset_id: int | str, tab: str | None = None, **more: Any) -> str:
    return href("/data/set", data=dataset_id, tab=tab, **more)


def file_size(size: int) -> str:
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{-(-size // 1024):,} kB"


def span_of(record: DatasetRecord) -> str:
    return f"{to_the_minute(record.start)} to {to_the_minute(record.end)}" if record.start else ""


def for_the_screen(message: object) -> str:
    """A refusal without its hints on command-line options."""
    return re.sub(r" \(--[^)]*\)", "", str(message))
