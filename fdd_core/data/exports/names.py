"""What the rows above the data call each column, and in what unit."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from fdd_core.data import numbers
from fdd_core.data.dataset import role_of
from fdd_core.data.exports.dialect import kind_of
from fdd_core.data.exports.vocabulary import is_named

SUMMARY = re.compile(
    r"(?i)(.* |sub|gesamt)?(totals?|sum(me)?|ergebnis):?"
    r"|(average|avg|mean|median|mittelwert|min(imum)?|max(imum)?|count|st(andar)?d?\.? ?dev(iation)?)\.?:?"
)
UNITS_LABEL = re.compile(r"(?i)\W*(eng\w*\.? ?)?(units?|einheit|unité|unidad|uom|eu)\W*")
DESCRIPTION_LABEL = re.compile(r"(?i)\W*(descript\w*|desc|beschreibung|comment)\W*")
_BRACKETED = re.compile(r"(.*\S)\s*(?:\[([^\[\]]+)\]|\(([^()]+)\))")


def names_of(labels: list[str]) -> tuple[list[str], dict[str, str]]:
    """Unique column names, and the units that the labels carry."""
    parted = [part_unit(" ".join(label.split("\n"))) for label in labels]
    variants = Counter(name for name, _ in set(parted))
    names, units = [], {}
    seen: Counter[str] = Counter()
    for position, (label, (name, unit)) in enumerate(zip(labels, parted, strict=True), 1):
        name = (name if variants[name] == 1 else label) or f"Column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
        units[names[-1]] = unit
    return names, {name: unit for name, unit in units.items() if unit}


def part_unit(label: str) -> tuple[str, str]:
    match = _BRACKETED.fullmatch(label)
    if match and (numbers.is_unit(match[2] or match[3]) or match[2] and not match[2].isdigit() and " [" in label):
        return match[1], (match[2] or match[3]).strip("-")
    return label, ""


def name_score(cells: list[str]) -> tuple[int, bool]:
    if not cells or any(label.fullmatch(cells[0]) for label in (UNITS_LABEL, DESCRIPTION_LABEL)):
        return 0, False
    counts = Counter(cell for cell in cells if cell and kind_of(cell) != "time")
    has_role = any(role_of(name) or is_named(name, "time") for name, _ in map(part_unit, counts))
    names = [cell for cell in counts if has_role or counts[cell] == 1 and kind_of(cell) == "text"]
    units = [cell for cell in names if numbers.is_unit(cell.strip("[]()"))]
    return len(names) - (0 if has_role else len(units)), has_role


def told_apart(labels: list[str], rows: list[list[str]]) -> list[str]:
    """Like names under the titles of their groups, as in a spreadsheet's merged cells: Reactor 1 Temp."""
    if not rows or _only_values(labels):
        return labels
    titles: Iterator[str] = accumulate(rows[-1] + [""] * len(labels), lambda left, own: own or left)
    named = [
        label if role_of(label) or not label or label == title else f"{title} {label}".strip()
        for label, title in zip(labels, titles, strict=False)
    ]
    return named if all(named.count(it) == 1 for it in named if it and not role_of(it)) else labels


def named_from_above(labels: list[str], rows: list[list[str]], kinds: list[str]) -> list[str]:
    """Columns that are just called Value and Quality, or nothing, take their tag's name from a row above."""
    for names in (cells for cells in rows if is_named(cells[0], "name")):
        given = {at: name for at, (name, kind) in enumerate(zip(names, kinds, strict=False)) if kind == "number"}
        labels = [label or given.get(at, "") for at, label in enumerate(labels)]
    values = sum(is_named(label, "value") for label in labels)
    rows = [cells for cells in rows if values > 1 or values and is_named(cells[0], "name")]
    if not rows or any(is_named(label, "name") for label in labels) or not _only_values(labels):
        return labels
    names = max(rows, key=lambda cells: (is_named(cells[0], "name"), name_score(cells)))
    tag, named = "", []
    for label, above in zip(labels, names + [""] * len(labels), strict=False):
        tag = above or tag
        is_value, is_quality = (bool(tag) and is_named(label, word) for word in ("value", "quality"))
        named.append(tag if is_value else f"{tag} Quality" if is_quality else label)
    return named


def _only_values(labels: list[str]) -> bool:
    """Whether the groups under the names hold no second measurement, such as SP beside PV."""
    repeated = [label for label, count in Counter(labels).items() if count > 1 and label]
    return all(any(is_named(it, word) for word in ("time", "value", "quality", "unit")) for it in repeated)


def units_and_descriptions(rows: list[list[str]], columns: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    units: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    for cells in rows:
        if SUMMARY.fullmatch(cells[0]):
            continue
        labelled = UNITS_LABEL.fullmatch(cells[0]) or DESCRIPTION_LABEL.fullmatch(cells[0])
        given = {name: cell for name, cell in zip(columns, cells, strict=False) if cell.strip("-[]()")}
        given.pop(columns[0] if labelled else "", None)
        texts = list(given.values())
        known = sum(numbers.is_unit(text.strip("[]()")) or text[0] + text[-1] in ("[]", "()") for text in texts)
        if UNITS_LABEL.fullmatch(cells[0]) or not labelled and 3 * known >= len(texts):
            units = units or {name: text.strip("[]()") for name, text in given.items()}
        elif labelled or len(set(texts)) == len(texts) and all(kind_of(text) == "text" for text in texts):
            descriptions |= given
    return units, descriptions
