"""Which of the three layouts a table has, and what each column is for."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from fdd_core.data import numbers
from fdd_core.data.dataset import ROLES, is_measured, role_of
from fdd_core.data.exports import time_columns
from fdd_core.data.exports.captions import caption_of
from fdd_core.data.exports.header import Header
from fdd_core.data.exports.table import NAME
from fdd_core.data.exports.vocabulary import is_named
from fdd_core.data.profile import Profile
from fdd_core.errors import InputError

_SUFFIX = re.compile(r"(?i)[\s._:/-]+(value ?y?|val|wert|time(stamp)?|zeit)$")
_QUALITY_SUFFIX = re.compile(r"(?i)(.+?)[\s._:/(-]+(quality|status|validity|confidence|q)\)?")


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
    kinds = header.kinds
    free = [column for column in header.columns if column not in given]
    timelike = time_columns.candidates(header, given)
    name, values = _long_columns(header, kinds, given, timelike)
    if name and not timelike:  # a melted table's sample numbers say which values go together
        counters = [it for it in free if role_of(it) == "counter" and kinds[it] == "number"]
        timelike = [it for it in counters if header.numbers(it).min() <= 1 and header.labels[header.columns.index(it)]]
    is_paired = time_columns.is_paired(header, timelike, given)
    layout = profile.layout or ("long" if name else "pairs" if is_paired else "wide")
    roles = dict.fromkeys(timelike, "time") if layout == "pairs" else time_columns.roles_of(header, timelike, given)
    is_german = any(re.search("(?i)zeit|datum", column) for column in timelike)  # elsewhere, a charge is no batch
    roles |= _label_roles([it for it in free if it not in roles and not _is_measurement(it, header)], given, is_german)
    if layout == "long":
        roles |= _long_roles(header, kinds, name, values, {*roles, *given})
    else:
        roles |= _wide_roles(header, kinds, layout, {*roles, *given})
    plan = Plan(layout, {column: (roles | given)[column] for column in header.columns}, None, profile.day_first)
    _check(plan)
    if clock := plan.having("time"):
        plan.time_format = profile.time_format or time_columns.format_of(
            next(filter(kinds.get, clock), clock[0]), header
        )
        if plan.day_first is None and plan.time_format == "text":
            plan.day_first = time_columns.order_by_witness(clock[0], timelike, header)
    _link(plan, header, file_stem)
    return plan


def _is_measurement(column: str, header: Header) -> bool:
    return role_of(column) in ROLES[2:] and header.kinds[column] == "number" and is_measured(header.numbers(column))


def _label_roles(columns: list[str], given: dict[str, str], is_german: bool) -> dict[str, str]:
    roles: dict[str, str] = {}
    for column in sorted(columns, key=lambda it: it.lower() not in ROLES):
        role = "batch" if is_german and column.lower() == "charge" else role_of(column)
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
    named = sorted(
        (it for it in free if is_named(it, "name") and kinds[it]),
        key=lambda it: (kinds[it] != "text", -len(set(header.sample[it]))),
    )
    texts = [it for it in free if kinds[it] == "text" and it not in values]
    texts = [it for it in texts if not any(is_named(it, word) for word in ("quality", "unit", "remark"))]
    measured = [it for it in free if kinds[it] == "number" and not is_named(it, "quality")]
    sole = measured[:1] if len(measured) == 1 or not header.line else []
    keys = [*timelike, *(column for column in header.columns if role_of(column) == "batch")]
    instants = list(zip(*(header.sample[column] for column in keys), strict=True))
    others = [it for it in measured if it not in values and np.nan_to_num(np.modf(header.numbers(it))[0]).any()]
    names_product = len(others) > 3 or len(others) > 1 and [it.lower() for it in named] == ["name"]
    is_wide = names_product and len(set(instants)) == len(instants)
    is_named_so = named and (kinds[named[0]] == "text" or re.search("(?i)(id|index|no|key)$", named[0]))
    if names or is_named_so and values and not is_wide:
        return (names or named)[0], values or sole
    runs = len(measured) > 1 and not values and all(time_columns.is_elapsed(it, header) for it in timelike)
    if timelike and measured and not runs and not is_wide:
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
    roles: dict[str, str] = {}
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
        elif not label and header.line and (position == 0 and layout == "wide" or not kinds[column]):
            roles[column] = "ignore"  # a spacer, or the row numbers that a data frame was saved with
        elif label and re.search(r" #\d+$", column) and label != column and not is_named(column, "value"):
            raise InputError(f"Two columns are named {label!r}. Rename one of them, or leave one out.")
        else:
            roles[column] = "tag"
    return roles


def _is_no_measurement(column: str, header: Header, kinds: dict[str, str]) -> bool:
    if is_named(column, "counter") and kinds[column] == "number" and len(header.sample[column]) > 2:
        return bool((np.diff(header.numbers(column)) == 1).all())
    return is_named(column, "bookkeeping") or is_named(column, "remark") and kinds[column] != "number"


def _is_quality(column: str, before: str, header: Header, layout: str) -> bool:
    """A product's quality is a tag like any other, so the name alone does not decide."""
    coded = any(re.fullmatch(r"(?i)good\w*|bad\w*|192(\.0)?|0xc0", cell) for cell in header.sample[column])
    if not is_named(column, "quality"):
        return bool(_qualified(column, header)) and (coded or not column.lower().rstrip(")").endswith("status"))
    beside_value = layout == "pairs" or is_named(before, "value") and len(set(header.sample[column])) < 8
    of_readings = "time" in header.kinds.values() and "batch" not in map(role_of, header.columns)
    recurs = f"{column.partition(' #')[0]} #2" in header.columns
    return beside_value or coded and (of_readings or recurs) or column.lower().startswith("sts")


def _qualified(column: str, header: Header) -> str | None:
    """The column whose quality this one's name says it is: TI101 for TI101.Quality."""
    if not (match := _QUALITY_SUFFIX.fullmatch(column)):
        return None
    before = header.columns[: header.columns.index(column)]
    same = [it for it in before if _SUFFIX.sub("", it) == match[1]] or [
        it for it in before[-1:] if it.startswith(match[1])
    ]
    return same[-1] if same else None


def _check(plan: Plan) -> None:
    counts = Counter(plan.roles.values())
    for role in ("time", "clock", "batch", "phase", "mode")[plan.layout == "pairs" :]:
        if counts[role] > 1:
            raise InputError(f"{' and '.join(plan.having(role))} are both set to be the {role}. Choose one.")
    if not plan.having("tag", "state", "value"):
        raise InputError("No column holds values. Check the separator and the roles of the columns.")
    lab_results = plan.layout == "long" and counts["batch"]
    if not counts["time"] and (plan.layout != "wide" and not lab_results or counts["clock"]):
        raise InputError("This layout needs a time column. Say which column it is, or choose a column per tag.")
    if plan.layout == "long" and not counts["name"]:
        raise InputError("A row per reading needs a column of tag names. Say which column it is.")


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
            owner = _qualified(column, header) or last
            is_for_all = plan.layout == "long" or plan.having("quality") == [column] and is_named(column, "quality")
            plan.qualities |= dict.fromkeys(values if is_for_all else [owner] if owner else [], column)
            if owner and plan.tags.get(owner) == owner and plan.layout == "wide":
                plan.tags[owner] = _SUFFIX.sub("", owner)
        elif column in values:
            last = plan.tags[column] = column
            anonymous = not labels[column] or is_named(column, "value") and column.lower() not in ("y", "pv", "result")
            if plan.layout == "pairs":
                plan.times[column] = time or plan.having("time")[0]
                plan.tags[column] = _SUFFIX.sub("", plan.times[column] if anonymous else column)
            elif plan.layout == "wide" and anonymous and len(values) == 1:
                plan.tags[column] = next(
                    (name for key, name in map(caption_of, header.lines) if key == NAME), file_stem
                )
            if plan.tags[column] in ROLES:
                plan.tags[column] += " (tag)"
    if twice := [tag for tag, count in Counter(plan.tags.values()).items() if count > 1]:
        raise InputError(f"Two columns hold {twice[0]!r}. Rename one of them, or leave one out.")
