"""Random tables, written in random dialects, read back equal: whole, and line by line as a live file is."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from fdd_core.data.exports.lines import LineReader
from fdd_core.data.reading import read_export

NAMES = ["TI101", "R1/Füllstand", "Flow, main", "PT-7.PV", "Motor; load", 'Valve 2"', "[plc]Speed", "pH probe"]
DATES = {"%Y-%m-%d": None, "%Y/%m/%d": None, "%d-%b-%y": None, "%b %d, %Y": None, "%d.%m.%Y": True, "%m/%d/%y": False}


def random_table(rng):
    rows, step = rng.randint(8, 60), rng.choice([1, 10, 60, 900])
    start = pd.Timestamp("2020-01-01") + pd.Timedelta(seconds=rng.randrange(10**8))
    columns = {"time": pd.date_range(start, periods=rows, freq=f"{step}s", unit="us")}
    for name in rng.sample(NAMES, rng.randint(2, 5)):
        size = 10 ** rng.randint(0, 6)
        columns[name] = [np.nan if rng.random() < 0.05 else round(rng.uniform(-size, size), 2) for _ in range(rows)]
    return pd.DataFrame(columns)


def written(table, rng):
    """The file's text, and the order of dates that a user would have to give."""
    separator, decimal, grouped = rng.choice(",;\t|"), rng.choice(".,"), rng.random() < 0.3
    date, gap = rng.choice(list(DATES)), rng.choice(["Bad", "NaN", "I/O Timeout", "#N/A", "???"])
    spelling = rng.choice([f"{date} %H:%M:%S", f"{date} %I:%M:%S %p", f"{date} %H:%M:%S.%f", "serial"])
    marks = str.maketrans(".,", "," + rng.choice(".\xa0") if decimal == "," else ".,")

    def number(value):
        return gap if np.isnan(value) else format(value, ",.2f" if grouped else ".2f").translate(marks)

    if spelling == "serial":
        days = (table["time"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
        times = [f"{day:.10f}".translate(marks) for day in days]
    else:
        times = table["time"].dt.strftime(spelling).tolist()
    tags, layout = list(table)[1:], rng.choice(["wide", "wide", "long", "pairs"])
    cells = [(time, [number(value) for value in row]) for time, row in zip(times, table[tags].to_numpy(), strict=True)]
    if layout == "wide":
        head = [[rng.choice(["Time", "Timestamp", "DateTime"]), *tags]] + [["", *["bar"] * len(tags)]] * rng.randint(
            0, 1
        )
        body = [[time, *values] for time, values in cells]
    elif layout == "long":
        head = [["TagName", "Timestamp", "Value", "Quality"]]
        body = [[tag, time, value, "192"] for time, values in cells for tag, value in zip(tags, values, strict=True)]
    else:
        head = [[f"{tag} {part}" for tag in tags for part in ("Time", "Value")]]
        body = [[cell for value in values for cell in (time, value)] for time, values in cells]
    if rng.random() < 0.3:
        rng.shuffle(body)
    if rng.random() < 0.3:
        body[5:5] = [[], *head]
    title = rng.choice([[], [["Trend export"], []], [["# unit 7"]], [["Server", "HIST01"], ["Rows", "12"], []]])
    text = io.StringIO()
    style = {"quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), "lineterminator": rng.choice(["\n", "\r\n"])}
    csv.writer(text, delimiter=separator, **style).writerows(title + head + body + [[""] * 3] * rng.randint(0, 2))
    return text.getvalue(), DATES[date]


@pytest.mark.parametrize("seed", range(150))
def test_a_random_table_in_a_random_dialect_reads_back_equal(tmp_path, seed):
    rng = random.Random(seed)
    table = random_table(rng)
    text, day_first = written(table, rng)
    (tmp_path / "a.csv").write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    export = read_export(tmp_path / "a.csv", day_first=day_first)
    pd.testing.assert_frame_equal(export.dataset.frame, table, check_like=True, check_exact=True)

    reader = LineReader(text, export.profile)
    lines, live = text.splitlines(keepends=True)[reader.header_lines :], {}
    for start in range(0, len(lines), 7):
        for line in reader.parse("".join(lines[start : start + 7])):
            live.setdefault(line.time, {}).update(line.values)
    frame = pd.DataFrame.from_dict(live, "index").sort_index().astype(float)
    assert frame.index.tolist() == [time.timestamp() for time in table["time"]]
    np.testing.assert_array_equal(frame[list(table)[1:]], table.iloc[:, 1:])
