"""More data for a data set. What both hold is kept once, as it was stored first."""

from itertools import count

import numpy as np
import pandas as pd

from fdd_core.data.dataset import ROLES, Dataset, labels_of, micros
from fdd_core.data.grid import same_rate, to_period
from fdd_core.errors import InputError


def append(old: Dataset, new: Dataset) -> tuple[Dataset, list[str]]:
    """The joined data, and sentences that say what was done."""
    _check_alike(old, new)
    notes = []
    if not same_rate(old.period, new.period) and set(new.tags) & set(old.tags):
        notes.append(f"The new rows, {new.period:g} s apart, were brought to the data set's {old.period:g} s.")
        new = to_period(new, old.period)
    before, added = _with_common_types(old, new)
    if old.has_real_times:
        twins = _twins_in_time(before, added, old.period or 0)
    else:
        twins, added = _twins_by_content(old.with_frame(before), new.with_frame(added))
    repeated = twins >= 0
    if repeated.any():
        notes.append(f"Rows that the data set had already, and that are not repeated: {repeated.sum():,}.")
        before = _with_gaps_filled(before, twins[repeated], added[repeated])
    frame = pd.concat([before, added[~repeated]], ignore_index=True)
    if old.has_real_times:
        # The running maximum keeps an hour that the clock repeated in its order.
        keys = [np.maximum.accumulate(micros(part["time"])) for part in (before, added[~repeated])]
        order = np.argsort(np.concatenate(keys), kind="stable")
        frame = frame if (np.diff(order) == 1).all() else frame.iloc[order].reset_index(drop=True)
    notes.append(f"Rows added: {(~repeated).sum():,}.")
    return Dataset(frame, new.units | old.units, new.descriptions | old.descriptions), notes


def _check_alike(old: Dataset, new: Dataset) -> None:
    features = {
        "dates and times": (old.has_real_times, new.has_real_times),
        "a batch column": ("batch" in old.frame, "batch" in new.frame),
    }
    if old.has_real_times and new.has_real_times:
        features["a time zone"] = (old.frame["time"].dt.tz is not None, new.frame["time"].dt.tz is not None)
    for feature, (stored, given) in features.items():
        if stored != given:
            has, lacks = ("data set", "new data") if stored else ("new data", "data set")
            raise InputError(
                f"The {has} has {feature} and the {lacks} has not. "
                "Read the new file with the same settings, or import it as a data set of its own."
            )
    if not old.has_real_times and not set(old.tags) & set(new.tags):
        raise InputError("The new data has none of the data set's tags. Import it as a data set of its own.")
    for tag, unit in new.units.items():
        if old.units.get(tag, unit) != unit:
            raise InputError(
                f"{tag} is in {old.units[tag]} in the data set and in {unit} in the new data. "
                "Export it in the same unit or, if only the spelling differs, change the unit under Tags."
            )


def _with_common_types(old: Dataset, new: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    names = [*(role for role in ROLES if role in old.frame or role in new.frame), *dict.fromkeys(old.tags + new.tags)]
    before, added = (it.frame.reindex(columns=names).reset_index(drop=True) for it in (old, new))
    for name in names:
        if name == "time" and old.has_real_times and before[name].dt.tz is not None:
            added[name] = added[name].dt.tz_convert(before[name].dt.tz)
        elif name in ROLES[1:]:
            before[name], added[name] = before[name].astype("str"), added[name].astype("str")
        elif before[name].dtype == "category" or added[name].dtype == "category" and before[name].isna().all():
            labels = labels_of(before[name]), labels_of(added[name])
            states = pd.CategoricalDtype(pd.concat(labels).dropna().unique())
            before[name], added[name] = (it.astype(states) for it in labels)
        elif added[name].dtype == "category":
            added[name] = np.nan  # any text in a tag of numbers is a gap
    return before, added


def _twins_in_time(before: pd.DataFrame, added: pd.DataFrame, period: float) -> np.ndarray:
    """For each new row, the stored row of the same moment and batch; -1 for none."""

    def keys(frame: pd.DataFrame) -> pd.DataFrame:
        table = pd.DataFrame({"stamp": micros(frame["time"]), "batch": frame.get("batch", "")}).fillna("")
        table["pass"] = table.groupby(["stamp", "batch"]).cumcount()  # the hour that a clock repeats
        return table.reset_index().sort_values("stamp", kind="stable")

    near = int(period * 1e6 / 2)
    pairs = pd.merge_asof(
        keys(added), keys(before), on="stamp", by=["batch", "pass"], direction="nearest", tolerance=near
    )
    return pairs.sort_values("index_x")["index_y"].fillna(-1).to_numpy(np.int64)


def _twins_by_content(old: Dataset, new: Dataset) -> tuple[np.ndarray, pd.DataFrame]:
    """Without times, rows that repeat the end of the stored ones are the overlap. A batch name may be used anew."""
    stored, given = (pd.util.hash_pandas_object(it.frame[it.tags], index=False).to_numpy() for it in (old, new))
    twins, added = np.full(len(given), -1), new.frame.copy()
    if "batch" not in added:
        return _overlap(stored, given), added
    taken = old.batch_rows()
    for name, rows in new.batch_rows().items():
        for free in (name if n == 1 else f"{name} ({n})" for n in count(1)):
            same = _overlap(stored[taken[free]], given[rows]) if free in taken else twins[rows]
            if free not in taken or same[0] >= 0:
                break
        twins[rows] = np.where(same >= 0, taken[free][same], -1) if free in taken else -1
        if free != name:
            added.loc[rows, "batch"] = free
    return twins, added


def _overlap(stored: np.ndarray, given: np.ndarray) -> np.ndarray:
    twins = np.full(len(given), -1)
    for start in np.flatnonzero(stored == given[0])[:1000]:
        length = min(len(stored) - start, len(given))
        if np.array_equal(stored[start : start + length], given[:length]):
            twins[:length] = np.arange(start, start + length)
            break
    return twins


def _with_gaps_filled(before: pd.DataFrame, rows: np.ndarray, repeats: pd.DataFrame) -> pd.DataFrame:
    """A later export may bring tags, or values, that the first one lacked."""
    for name in before.columns:
        fills = before[name].iloc[rows].isna().to_numpy() & repeats[name].notna().to_numpy()
        if fills.any():
            before.iloc[rows[fills], before.columns.get_loc(name)] = repeats[name].array[fills]
    return before
