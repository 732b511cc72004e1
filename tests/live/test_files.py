import gzip
import json
import os
import random
import time
from datetime import datetime

import pandas as pd
import pytest

import fdd_core
from fdd_core.live.intake import Intake
from fdd_core.live.names import TagNames
from fdd_core.live.probe import probe
from fdd_core.live.sources import files
from fdd_core.live.sources.base import Context

HEADER = "time,a,b\n"


def stamp(n):
    return pd.Timestamp("2024-03-14 11:00") + pd.Timedelta(minutes=n)


def rows(first, stop):
    return "".join(f"{stamp(n)},{n}.5,{2 * n}.25\n" for n in range(first, stop))


class Follower:
    """With `forgetful`, it starts anew from its cursor before every poll."""

    def __init__(self, folder, forgetful, path="log.csv", tags=("a", "b"), **settings):
        self.values, self.context = files.FileSource.check({"path": path, **settings}), Context(folders=(folder,))
        self.source, self.cursor, self.forgetful = files.FileSource(self.values, self.context), None, forgetful
        self.intake, self.samples = Intake(TagNames(tags, {}), tags, 60), []

    def read(self):
        while True:
            delivery = self.source.poll()
            self.samples += self.intake.take(delivery)
            if delivery.cursor:
                self.cursor = json.dumps(delivery.cursor)
                if self.forgetful:
                    self.source = files.FileSource(self.values, self.context, json.loads(self.cursor))
            if not delivery.more:
                return [int(row["a"]) for _, row in self.samples if "a" in row]


@pytest.fixture(params=["running", "restarted"])
def follow(request, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "SETTLE", 0)
    monkeypatch.setattr(files, "LINES_A_POLL", 7)
    return lambda *arguments, **settings: Follower(tmp_path, request.param == "restarted", *arguments, **settings)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.csv"


def write(path, text, mode="a"):
    """File systems keep coarse times, and a test is quicker than any logger."""
    with path.open(mode, newline="") as file:
        file.write(text)
    os.utime(path, ns=(time.time_ns(), time.time_ns()))


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")]
)
def test_a_file_written_a_few_bytes_at_a_time(follow, log, encoding, end):
    follower, chance = follow(), random.Random(0)
    assert follower.read() == [] and not follower.source.status.connected
    rest = ("time,a [°C],b\n" + rows(0, 20)).replace("\n", end).encode(encoding)
    while rest:
        size = chance.randint(1, 50)
        with log.open("ab") as file:
            file.write(rest[:size])
        rest = rest[size:]
        follower.read()
    assert [row for _, row in follower.samples] == [{"a": n + 0.5, "b": 2 * n + 0.25} for n in range(20)]
    assert follower.samples[0][0] == datetime(2024, 3, 14, 11).timestamp()


def test_rotation_loses_no_row_and_repeats_none(follow, log):
    follower = follow()
    write(log, HEADER + rows(0, 5))
    follower.read()
    write(log, rows(5, 8))
    log.rename(log.with_suffix(".csv.1"))
    write(log, HEADER + rows(3, 30))
    assert follower.read() == list(range(30))
    write(log, rows(30, 32))
    assert follower.read() == list(range(32))


@pytest.mark.parametrize("then", [(10, 12), (10, 40), (0, 14)])
def test_truncation_or_saving_anew(follow, log, then):
    follower = follow()
    write(log, HEADER + rows(0, 10))
    follower.read()
    write(log, HEADER + rows(*then), "w")
    assert follower.read() == list(range(then[1]))


def test_a_file_without_times_is_not_read_twice_when_replaced_by_a_longer_copy(follow, log):
    follower = follow()
    for count in (4, 4, 9):
        write(log.with_suffix(".tmp"), "a,b\n" + "".join(f"{n}.5,1.5\n" for n in range(count)), "w")
        log.with_suffix(".tmp").replace(log)
        assert follower.read() == list(range(count))


def test_a_circular_log_is_followed_round_and_round(follow, log):
    follower, slots = follow(), [""] * 12
    for n in range(20):
        for place, tag in enumerate("ab"):
            when = f"{stamp(n):%d.%m.%Y %H:%M:%S}"
            slots[(2 * n + place) % 12] = f'"{tag}";"{when}";{n:02d},5;1;{45365458333 + 694 * n},0000\r\n'
        write(log, '"VarName";"TimeString";"VarValue";"Validity";"Time_ms"\r\n' + "".join(slots), "w")
        if n >= 7 and n % 2:
            follower.read()
    assert follower.read() == list(range(2, 20)) and not follower.intake.refused["late"]


def test_a_folder_of_batches_in_any_format(follow, tmp_path):
    follower = follow(".", file_is_batch=True)
    write(tmp_path / "B9.csv", HEADER + rows(0, 3).rstrip())
    assert follower.read() == [0, 1]
    (tmp_path / "broken.csv").write_bytes(bytes(range(256)))
    write(tmp_path / "B10.csv", HEADER + rows(3, 5))
    (tmp_path / "B11.csv.gz").write_bytes(gzip.compress((HEADER + rows(5, 8)).encode()))
    assert follower.read() == list(range(8))
    assert [row["batch"] for _, row in follower.samples] == ["B9"] * 3 + ["B10"] * 2 + ["B11"] * 3


def test_a_file_for_each_tag(follow, tmp_path):
    for tag in "ab":
        write(tmp_path / f"{tag}.csv", "time,value\n" + "".join(f"{stamp(n)},{n}.5\n" for n in range(12)))
    follower = follow(".")
    follower.read()
    assert [row for _, row in follower.samples] == [{"a": n + 0.5, "b": n + 0.5} for n in range(12)]


def test_old_rows_can_be_skipped(follow, log):
    write(log, HEADER + rows(0, 5) + rows(5, 6)[:9])
    follower = follow(only_new=True)
    assert follower.read() == []
    write(log, rows(5, 7)[9:])
    assert follower.read() == [5, 6]


def test_dates_that_could_be_either_way_are_asked_about(follow, log):
    write(log, HEADER + "04/03/2024 11:00,1.5,2.5\n04/03/2024 11:01,2.5,2.5\n")
    with pytest.raises(fdd_core.InputError, match="(?i)day"):
        follow().read()
    follower = follow(dates="day first")
    follower.read()
    assert follower.samples[0][0] == datetime(2024, 3, 4, 11).timestamp()


@pytest.mark.parametrize("path", ["../outside.csv", "{outside}", "link.csv"])
def test_files_outside_the_watched_folders_are_refused(tmp_path, path):
    watched, outside = tmp_path / "watched", tmp_path / "outside.csv"
    watched.mkdir()
    write(outside, HEADER + rows(0, 3))
    (watched / "link.csv").symlink_to(outside)
    with pytest.raises(fdd_core.InputError, match="--watch-folder"):
        Follower(watched, False, path.format(outside=outside))
    assert Follower(watched, False, ".").read() == []


def test_a_connection_test_shows_the_end_of_a_long_file(tmp_path, log):
    write(log, HEADER + rows(0, 3000))
    found = probe(
        files.FileSource, files.FileSource.check({"path": "log.csv"}), Context(folders=(tmp_path,), testing=True)
    )
    assert found.status.connected and found.values == {"a": 2999.5, "b": 5998.25}


@pytest.mark.parametrize(
    "name",
    ["aveva_historian_query", "grafana_excel_mode", "ignition_wide", "influxdb_annotated", "wincc_tia_log_wrapped"],
)
def test_an_export_gives_live_what_it_gives_imported(shared, name):
    imported = fdd_core.read(shared / "exports" / f"{name}.csv")
    tags = [tag for tag in imported.tags if imported.frame[tag].dtype.kind == "f"]
    follower = Follower(shared.resolve(), False, f"exports/{name}.csv", tags)
    follower.read()
    live = pd.DataFrame([row for _, row in follower.samples + follower.intake.flush()], columns=tags, dtype=float)
    pd.testing.assert_frame_equal(live, imported.frame[tags], check_names=False)


@pytest.mark.parametrize("order", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_could_be_either_way_are_read_as_the_day_of_writing(follow, log, order):
    day = datetime(2024, 3, 4, 11)
    write(log, HEADER + f"{day:{order} %H:%M},1.5,2.5\n")
    os.utime(log, (day.timestamp(), day.timestamp()))
    follower = follow()
    follower.read()
    assert [at for at, _ in follower.samples] == [day.timestamp()]


def test_the_order_of_day_and_month_carries_over_to_the_next_file(follow, tmp_path):
    follower = follow(".")
    for name, day in (("1.csv", "31/03/2024"), ("2.csv", "01/04/2024")):
        write(tmp_path / name, HEADER + f"{day} 11:00,{name[0]}.5,2.5\n")
        follower.read()
    assert follower.samples[-1][0] == datetime(2024, 4, 1, 11).timestamp()


def test_a_decimal_mark_that_the_first_row_leaves_open_is_waited_for(follow, log):
    follower = follow()
    write(log, f"time;a;b\n{stamp(0)};1.125;2.125\n")
    assert follower.read() == [] and (follower.forgetful or "decimal" in follower.source.status.text)
    write(log, f"{stamp(1)};2.5;2.125\n")
    assert follower.read() == [1, 2]


def test_a_file_written_anew_with_the_same_times_and_other_values_is_new_data(follow, log):
    follower = follow()
    write(log, HEADER + rows(0, 10))
    follower.read()
    write(log, HEADER + "".join(f"{stamp(n)},{100 + n}.5,1.5\n" for n in range(10)), "w")
    assert follower.read() == [*range(10), *range(100, 110)]


def test_a_copy_of_an_earlier_file_is_not_scored_again(follow, tmp_path):
    follower = follow(".")
    for name, first in (("1.csv", 0), ("2.csv", 5), ("1 - Copy.csv", 0)):
        write(tmp_path / name, HEADER + rows(first, first + 5))
        follower.read()
    assert follower.read() == list(range(10))


def test_a_batch_keeps_its_name_when_its_file_is_renamed(follow, log):
    follower = follow(".", file_is_batch=True)
    write(log, HEADER + rows(0, 3))
    follower.read()
    write(log, rows(3, 5))
    log.rename(log.with_name("done.csv"))
    follower.read()
    assert [row["batch"] for _, row in follower.samples] == ["log"] * 5


def test_a_column_logged_on_change_holds_also_when_rows_come_one_by_one(follow, log):
    follower = follow()
    write(log, HEADER)
    for n in range(20):
        write(log, f"{stamp(n)},{n}.5,{'' if n % 4 else n + 0.5}\n")
        follower.read()
    assert [row["b"] for _, row in follower.samples[9:]] == [n - n % 4 + 0.5 for n in range(9, 20)]


def test_lines_that_are_no_rows_are_counted(tmp_path, log):
    write(log, HEADER + rows(0, 20) + f"{stamp(20)},1,2,3,4\n" + rows(21, 23))
    follower = Follower(tmp_path, False)
    assert len(follower.read()) == 22 and follower.source.refused == {"unreadable": 1}


def test_a_file_that_is_slowly_saved_anew_repeats_no_batch(follow, log):
    follower = follow()
    lines = ["time,batch,a,b\n", *(f"{stamp(n)},B{n // 3},{n}.5,1.5\n" for n in range(15))]
    write(log, "".join(lines[:13]))
    follower.read()
    write(log, "", "w")
    for line in lines:
        write(log, line)
        follower.read()
    assert follower.read() == list(range(15))


def test_skipped_rows_stay_skipped_when_the_file_is_saved_anew(follow, log):
    write(log, HEADER + rows(0, 10))
    follower = follow(only_new=True)
    follower.read()
    write(log, HEADER + rows(2, 12), "w")
    assert follower.read() == [10, 11]
