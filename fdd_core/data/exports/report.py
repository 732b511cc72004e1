"""What an import read, turned into gaps and left out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

MAX_TEXTS = 12  # kinds of gap listed for a tag; the rest are counted together


@dataclass
class Report:
    files: list[str] = field(default_factory=list)
    rows_read: int = 0
    rows_left_out: Counter[str] = field(default_factory=Counter)  # by reason
    left_out: dict[str, str] = field(default_factory=dict)  # columns, tags and sheets, each with its reason
    gaps: dict[str, dict[str, int]] = field(default_factory=dict)  # by tag: the texts that became gaps
    notes: list[str] = field(default_factory=list)

    def leave_out(self, reason: str, count: Any) -> None:
        if count:
            self.rows_left_out[reason] += int(count)

    def count_gaps(self, tag: str, texts: dict[str, int]) -> None:
        ranked = Counter(texts).most_common()
        if ranked:
            rest = sum(count for _, count in ranked[MAX_TEXTS:])
            self.gaps[tag] = dict(ranked[:MAX_TEXTS]) | ({"other text": rest} if rest else {})

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @property
    def gap_count(self) -> int:
        return sum(sum(texts.values()) for texts in self.gaps.values())

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"rows_left_out": dict(self.rows_left_out)}

    def sentences(self) -> list[str]:
        """All but the gaps of each tag, in plain words."""
        files = self.files[0] if len(self.files) == 1 else f"{len(self.files)} files"
        said = [f"Read {self.rows_read:,} rows from {files}.", *self.notes]
        if self.gaps:
            said.append(f"Cells of text or bad quality that became gaps: {self.gap_count:,}.")
        said += [f"Rows left out, {reason}: {count:,}." for reason, count in self.rows_left_out.items()]
        for reason in dict.fromkeys(self.left_out.values()):
            said.append(f"Left out, {reason}: {listed([it for it in self.left_out if self.left_out[it] == reason])}.")
        return said


def listed(names: list[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
