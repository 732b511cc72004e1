"""Which of the three layouts a table has, and what each column is for."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fdd_core.data import numbers, times
from fdd_core.data.dataset import ROLES, role_of
from fdd_core.data.exports.header import Header, kind_of
from fdd_core.data.exports.vocabulary import is_named
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError

_SUFFIX = re.compile(r"(?i)[\s._:/-]+(value ?y?|val|wert|time(stamp)?|zeit)$")
_QUALITY_SUFFIX = re.compile(r"(?i)(.+?)[\s._:/(-]+(quality|status|validity|q)\)?")


@dataclass
class Plan:
    layout: str
    roles: dict[str, str]  # by column
    time_format: str | None
    day_first: bool | None
    tags: dict[str, str] = field(default_factory=dict)  # the tag that each value column holds
    times: dict[str, str] = field(default_factory=dict)  # in pairs, each value column's time column
    qualities: dict[str, str] = field(default_factory=dict)  # each value column's quality column

    def having(self, *roles: str) -> list[str]:
        return [column for column, role in self.roles.items() if role in roles]


def make_plan(header: Header, profile: Profile, file_stem: str) -> Plan:
    """`file_stem` names the tag of a file whose one column is just called "Value"."""
    given = {column: role for column, role in profile.columns.items() if column in header.columns}
    kinds = {column: _kind(cells) for column, cells in header.sample.items()}
    free = [column for column in header.columns if column not in given]
    timelike = [it for it in header.columns if given.get(it) == "time" or it in free and _is_time(it, header, kinds)]
    name, values = _long_columns(header, kinds, given, timelike)
    layout = profile.layout or ("long" if name else "pairs" if _is_paired(header, timelike, given) else "wide")
    roles = dict.fromkeys(timelike, "time") if layout == "pairs" else _time_roles(header, timelike, given)
    roles |= _label_roles([column for column in free if column not in roles], given)
    if layout == "long":
        roles |= _long_roles(header, kinds, name, values, {*roles, *given})
    else:
        roles |= _wide_roles(header, kinds, layout, {*roles, *given})
    plan = Plan(layout, {column: (roles | given)[column] for column in header.columns}, None, profile.day_first)
    _check(plan)
    if clock := plan.having("time"):
        plan.time_format = profile.time_format or _time_format(next(filter(kinds.get, clock), clock[0]), header)
        if plan.day_first is None and plan.time_format == "text":
            plan.day_first = _order_by_witness(clock[0], timelike, header)
    _link(plan, header, file_stem)
    return plan


def _kind(cells: list[str]) -> str:
    kinds = Counter(kind_of(cell) for cell in cells if cell)
    return "time" if 2 * kinds["time"] > kinds.total() else "number" if kinds["number"] else "text" if kinds else ""


def _numbers(column: str, header: Header) -> np.ndarray:
    return np.array([numbers.number_of(cell, header.decimal or ".")[0] for cell in header.sample[column]], float)


def _is_time(column: str, header: Header, kinds: dict[str, str]) -> bool:
    if role_of(column) in ROLES[1:]:
        return False
    if kinds[column] == "number":
        if role_of(column) == "time" or is_named(column, "time") and column not in ("TS", "Ts"):
            return True
        unnamed_first = header.columns[0] == column and not header.labels[0]
        hinted = re.search(r"(?i)time|date|zeit|^t$", column)
        found = _time_format(column, header)
        timed_t = column == "t" == header.columns[0] and (np.diff(_numbers(column, header)) > 0).all()
        return bool(hinted and found != "elapsed" or unnamed_first and found != "elapsed" or timed_t)
    if kinds[column] == "text" and role_of(column) == "time" and "time" not in kinds.values():
        example = next(filter(None, header.sample[column]))
        raise InputError(
            f"The time {example!r} in column {column} cannot be read. Export times like 2024-03-04 11:55:00, "
            "or leave the column out."
        )
    return kinds[column] == "time" or kinds[column] == "" and bool(re.search(r"(?i)\b(time|timestamp|zeit)$", column))


def _time_format(column: str, header: Header) -> str:
    if _kind(header.sample[column]) == "number":
        return times.format_of_numbers(_numbers(column, header), named_date=bool(re.search("(?i)dat[eu]", column)))
    return "clock" if _time_kind(column, header) == "clock" else "text"


def _time_kind(column: str, header: Header) -> str | None:
    kinds = set(map(times.kind_of_time, header.sample[column]))
    return next((kind for kind in ("date and time", "date", "clock") if kind in kinds), None)


def _is_paired(header: Header, timelike: list[str], given: dict[str, str]) -> bool:
    """Time columns of one kind that recur at an even spacing, each beside its values."""
    spacing = set(np.diff([header.columns.index(column) for column in timelike]))
    evenly = len(spacing) == 1 and 2 <= min(spacing) <= 4 and len(header.columns) <= (len(timelike) + 1) * min(spacing)
    alike = len({_time_kind(column, header) for column in timelike} - {None}) <= 1
    stamps = [list(filter(None, header.sample[column])) for column in timelike]
    running = all(len(set(own)) >= 0.8 * len(own) for own in stamps)  # unlike a batch's start time
    return list(given.values()).count("time") > 1 or evenly and alike and running


def _time_roles(header: Header, timelike: list[str], given: dict[str, str]) -> dict[str, str]:
    """One time column, or a date and a time of day. Other times are left out."""
    kinds = {column: _time_kind(column, header) for column in timelike}

    def merit(column: str) -> tuple[bool, ...]:
        varies = len(set(header.sample[column])) > 1
        whole = kinds[column] == "date and time" or kinds[column] == "date" and "clock" in kinds.values()
        absolute = _time_format(column, header) in times.NUMBER_FORMATS
        named = role_of(column) == "time" or is_named(column, "time")
        return given.get(column) == "time", whole and (varies or kinds[column] == "date"), absolute, varies, named

    roles = dict.fromkeys(timelike, "ignore")
    if timelike:
        best = max(timelike, key=merit)
        roles[best] = "time"
        clocks = [column for column in timelike if kinds[column] == "clock"]
        at_midnight = all(re.search(r"\b00:00:00$", cell) for cell in header.sample[best] if cell)
        if clocks and clocks[0] != best and (kinds[best] != "date and time" or at_midnight):
            roles[clocks[0]] = "clock"
    return roles


def _label_roles(columns: list[str], given: dict[str, str]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for column in sorted(columns, key=lambda it: it.lower() not in ROLES):
        role = role_of(column)
        if role == "counter":
            roles[column] = "ignore"
        elif role in ROLES[1:] and role not in (*roles.values(), *given.values()):
            roles[column] = str(role)
    return roles


def _long_columns(
    header: Header, kinds: dict[str, str], given: dict[str, str], timelike: list[str]
) -> tuple[str | None, list[str]]:
    """The column of tag names, if the table has a row per reading, and the columns of values."""
    free = [it for it in header.columns if it not in given and it not in timelike and not role_of(it)]
    values = [it for it in header.columns if given.get(it) == "value" or it in free and is_named(it, "value")]
    names = [it for it in header.columns if given.get(it) == "name"]
    named = sorted((it for it in free if is_named(it, "name") and kinds[it]), key=lambda it: kinds[it] != "text")
    texts = [it for it in free if kinds[it] == "text" and it not in values]
    texts = [it for it in texts if not any(is_named(it, word) for word in ("quality", "unit", "remark"))]
    measured = [it for it in free if kinds[it] == "number" and not is_named(it, "quality")]
    sole = measured[:1] if len(measured) == 1 or not header.line else []
    if names or named and values and (kinds[named[0]] == "text" or named[0].lower().endswith("id")):
        return (names or named)[0], values or sole
    if timelike and measured:
        keys = [*timelike, *(column for column in header.columns if role_of(column) == "batch")]
        instants = list(zip(*(header.sample[column] for column in keys), strict=True))
        for text in sorted(texts, key=lambda it: it not in named):
            tells_apart = len(set(zip(instants, header.sample[text], strict=True))) == len(instants)
            if tells_apart and 3 * len(set(instants)) <= 2 * len(instants) or text in named and sole:
                return text, values or sole
    return None, values


def _long_roles(
    header: Header, kinds: dict[str, str], name: str | None, values: list[str], taken: set[str]
) -> dict[str, str]:
    free = [column for column in header.columns if column not in taken]
    coded = [] if header.line else [column for column in free if "192" in header.sample[column][:3]]
    qualities = [it for it in free if (is_named(it, "quality") or it in coded) and it not in values]
    # Codes of OPC mean the same everywhere, while a vendor's own differ.
    quality = max(qualities, key=lambda it: ("opc" in it.lower(), "detail" not in it.lower()), default=None)
    roles = {}
    for column in free:
        if column in (name, *values, quality):
            roles[column] = "name" if column == name else "value" if column in values else "quality"
        elif is_named(column, "unit") and all(map(numbers.is_unit, filter(None, header.sample[column][:1]))):
            roles[column] = "unit"
        elif column in qualities or not kinds[column]:
            roles[column] = "ignore"
        else:
            roles[column] = "detail" if kinds[column] == "text" else "ignore" if values else "tag"
    return roles


def _wide_roles(header: Header, kinds: dict[str, str], layout: str, taken: set[str]) -> dict[str, str]:
    roles = {}
    for position, (column, label) in enumerate(zip(header.columns, header.labels, strict=True)):
        before = next((it for it in header.columns[:position][:-3:-1] if roles.get(it) != "unit"), "")
        if column in taken:
            continue
        if _is_quality(column, before, header, layout):
            roles[column] = "quality"
        elif is_named(column, "unit") and is_named(before, "value"):
            roles[column] = "unit"
        elif _is_no_measurement(column, header, kinds):
            roles[column] = "ignore"
        elif not label and header.line and layout == "wide" and (position == 0 or not kinds[column]):
            roles[column] = "ignore"  # the row numbers that a data frame was saved with
        elif label and re.search(r" #\d+$", column) and label != column and not is_named(column, "value"):
            raise InputError(f"Two columns are named {label!r}. Rename one of them, or leave one out.")
        else:
            roles[column] = "tag"
    return roles


def _is_no_measurement(column: str, header: Header, kinds: dict[str, str]) -> bool:
    if is_named(column, "counter") and kinds[column] == "number" and len(header.sample[column]) > 2:
        return bool((np.diff(_numbers(column, header)) == 1).all())
    return is_named(column, "bookkeeping") or is_named(column, "remark") and kinds[column] != "number"


def _is_quality(column: str, before: str, header: Header, layout: str) -> bool:
    """A product's quality is a tag like any other, so the name alone does not decide."""
    coded = any(re.fullmatch(r"(?i)good\w*|bad\w*|192(\.0)?|0xc0", cell) for cell in header.sample[column])
    if is_named(column, "quality"):
        return (
            layout == "pairs"
            or is_named(before, "value")
            and len(set(header.sample[column])) < 8
            or coded
            and (len(header.columns) == 3 or f"{column.partition(' #')[0]} #2" in header.columns)
        )
    match = _QUALITY_SUFFIX.fullmatch(column)
    return bool(match and before.startswith(match[1]) and (coded or match[2].lower() != "status"))


def _check(plan: Plan) -> None:
    counts = Counter(plan.roles.values())
    for role in ("time", "clock", "batch", "phase", "mode")[plan.layout == "pairs" :]:
        if counts[role] > 1:
            raise InputError(f"{' and '.join(plan.having(role))} are both set to be the {role}. Choose one.")
    if not plan.having("tag", "state", "value"):
        raise InputError("No column holds values. Check the separator and the roles of the columns.")
    if plan.layout != "wide" and not counts["time"] or counts["clock"] > counts["time"]:
        raise InputError("This layout needs a time column. Say which column it is, or choose a column per tag.")
    if plan.layout == "long" and not counts["name"]:
        raise InputError("A row per reading needs a column of tag names. Say which column it is.")


def _order_by_witness(column: str, timelike: list[str], header: Header) -> bool | None:
    """A second time column, of numbers, shows whether the day comes first."""
    stamps = None
    for witness in timelike:
        if (found := _time_format(witness, header)) in times.NUMBER_FORMATS:
            stamps = stamps or times.stamps_of(pd.Series(header.sample[column]), "text")
            truth = times.stamps_of(pd.Series(_numbers(witness, header)), found).day_first.astype(float)
            near = [it for it in (True, False) if np.median(abs(stamps.read(it) - truth)) < times.DAY]
            if len(near) == 1:
                return near[0]
    return None


def _link(plan: Plan, header: Header, file_stem: str) -> None:
    """Give each value column its tag name, its time column and its quality column."""
    values = plan.having("tag", "state", "value")
    labels = dict(zip(header.columns, header.labels, strict=True))
    time = last = None
    times_follow = plan.layout == "pairs" and plan.roles[header.columns[-1]] == "time"
    for column, role in list(plan.roles.items())[:: -1 if times_follow else 1]:
        if role == "time":
            time = column
        elif role == "quality":
            plan.qualities |= dict.fromkeys(values if plan.layout == "long" else [last] if last else [], column)
        elif column in values:
            last = plan.tags[column] = column
            anonymous = not labels[column] or is_named(column, "value") and column not in ("y", "PV")
            if plan.layout == "pairs":
                plan.times[column] = time or plan.having("time")[0]
                plan.tags[column] = _SUFFIX.sub("", plan.times[column] if anonymous else column)
            elif plan.layout == "wide" and anonymous and len(values) == 1:
                plan.tags[column] = file_stem
            if plan.tags[column] in ROLES:
                plan.tags[column] += " (tag)"
    if twice := [tag for tag, count in Counter(plan.tags.values()).items() if count > 1]:
        raise InputError(f"Two columns hold {twice[0]!r}. Rename one of them, or leave one out.")
