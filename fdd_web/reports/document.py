"""A report as a list of parts, and the one template that prints them. The template escapes all text."""

from base64 import b64encode
from dataclasses import dataclass, field
from datetime import datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from fdd_core.data.export import csv_text
from fdd_web.reports.drawing import drawing

WIDTH = 760
MOST_ROWS = 200  # printed; the CSV has them all


@dataclass
class Document:
    title: str
    subtitle: str
    parts: list[tuple[str, Any]] = field(default_factory=list)

    def chapter(self, words: str) -> None:
        self.parts.append(("chapter", words))

    def heading(self, words: str) -> None:
        self.parts.append(("heading", words))

    def verdict(self, word: str, sentence: str, bad: bool) -> None:
        self.parts.append(("verdict", (word, sentence, bad)))

    def text(self, *paragraphs: str) -> None:
        self.parts += [("text", words) for words in paragraphs if words]

    def facts(self, facts: dict[str, str]) -> None:
        self.parts.append(("facts", facts))

    def charts(self, figures: dict[str, dict[str, Any]], across: int = 1, height: int = 160) -> None:
        """`figures` are by their captions."""
        drawn = {caption: drawing(figure, WIDTH // across, height) for caption, figure in figures.items()}
        self.parts.append(("charts", (drawn, across)))

    def table(self, name: str, frame: pd.DataFrame) -> None:
        rows = [[_cell(cell) for cell in row] for row in frame.head(MOST_ROWS).itertuples(index=False)]
        columns = {name: kind.kind in "iuf" for name, kind in frame.dtypes.items()}
        csv = b64encode(csv_text(frame).encode("utf-8-sig")).decode()
        self.parts.append(("table", (name, columns, rows, len(frame) - len(rows), csv)))

    def html(self) -> str:
        templates = Environment(
            loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        made = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
        return templates.get_template("report.html").render(report=self, made=made, version=_version())


def _cell(value: Any) -> str:
    return "" if pd.isna(value) else f"{value:z.5g}" if isinstance(value, float) else str(value)


def _version() -> str:
    try:
        return version("fdd-dashboard")
    except PackageNotFoundError:  # a checkout that was never installed
        return ""
