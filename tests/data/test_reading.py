"""Exports in the shapes that historians write, each against its known answer."""

import gzip
import re
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fdd_core import InputError, read
from fdd_core.data.exports import files
from fdd_core.data.reading import read_export

NAN = np.nan
CLEAN = "time,T,P\n2024-03-14 10:00:00,60.5,1200.25\n2024-03-14 10:01:00,61.5,1300.5\n2024-03-14 10:02:00,62.5,7\n"


def has(dataset, **columns):
    for name, expected in columns.items():
        np.testing.assert_allclose(dataset.frame[name].to_numpy(float), expected, err_msg=name)


def clock(dataset, spelling="%H:%M"):
    return dataset.frame["time"].dt.strftime(spelling).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "Zeit;T;P\r\n14.03.2024 10:00;60,5;1.200,25\r\n14.03.2024 10:01;61,5;1.300,5\r\n14.03.2024 10:02;62,5;7\r\n",
        'Date,Time,T,P\n3/14/24,10:00 AM,60.5,"1,200.25"\n3/14/24,10:01 AM,61.5,"1,300.5"\n3/14/24,10:02 AM,62.5,7\n',
        "Plant report, line 2\nFrom,2024-03-14 10:00\n\n"
        + CLEAN
        + "\n,,\nTotal,184.5,2507.75\nEnd, of, this, report\n",
        "Start,Operator\n2024-03-14 09:00,Night shift\n\n" + CLEAN,
        "# exported by a script\n# " + CLEAN.replace("\n2024-03-14 10:02", "\n# page 2\ntime,T,P\n2024-03-14 10:02"),
        ",Reactor,\n" + CLEAN,
        "time\tT\tP\n45365.41667\t60.5\t1200.25\n45365.41736\t61.5\t1300.5\n45365.41806\t62.5\t7\n",
        "Timestamp|T|P\n20240314100000|60.5|1200.25\n20240314100100|61.5|1300.5\n20240314100200|62.5|7",
        "time  T  P\n2024-03-14T10:00  60.5  1200.25\n2024-03-14T10:01  61.5  1300.5\n2024-03-14T10:02  62.5  7\n",
        "time,T,P\n14-Mär-24 10:02,62.5,7\n14-Mär-24 10:01,61.5,1300.5\n14-Mär-24 10:00,60.5,1200.25\n",
        CLEAN + "2024-03-14 10:01:00,61.5,1300.5\n",
        CLEAN.replace("\n", ",\r"),
        ",T,,P,\ntime,Value,Quality,Value,Quality\n" + re.sub(r"(,[\d.]+)", r"\1,Good", CLEAN.partition("\n")[2]),
        "Record,Aika,T,P,Remarks\n" + re.sub(r"2024-03-14 10:0(.):00(.*)", r"\1,14.3.2024 10.0\1.00\2,ok", CLEAN[9:]),
        re.sub(r"2024-03-14 (10:..:00)", r"Thu Mar 14 \1 2024", CLEAN),
        "time,T\n2024-03-14 10:00,60.5\n2024-03-14 10:01,61.5\n2024-03-14 10:02,62.5\n\n"
        "time,P\n2024-03-14 10:00,1200.25\n2024-03-14 10:01,1300.5\n2024-03-14 10:02,7\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(write, text):
    pd.testing.assert_frame_equal(read(write(text)).frame, read(write(CLEAN, "clean.csv")).frame)
    has(read(write(text)), T=[60.5, 61.5, 62.5], P=[1200.25, 1300.5, 7])


def test_units_come_from_headers_rows_and_cells(write):
    rows = "2024-03-14 10:00,1,2,900 W\n2024-03-14 10:01,1,2,1.2 kW\n2024-03-14 10:02,1,2,950 W\n"
    data = read(write("time,T [°C],F (inlet),E\n,Jacket,Feed,Motor\n,,m3/h,\n" + rows, encoding="cp1252"))
    assert data.units == {"T": "°C", "F (inlet)": "m3/h", "E": "W"}
    assert data.descriptions == {"T": "Jacket", "F (inlet)": "Feed", "E": "Motor"}
    has(data, E=[900, 1200, 950])


def test_text_among_numbers_is_a_counted_gap_and_states_stay_states(write):
    export = read_export(write("P,Pump,Open\n1.5,Off,true\n[-11059] No Data,On,false\nKaputt 7,Bad,true\n2,On,true\n"))
    has(export.dataset, P=[1.5, NAN, NAN, 2], Open=[1, 0, 1, 1])
    assert export.dataset.frame["Pump"].tolist() == ["Off", "On", NAN, "On"]
    assert export.report.gaps == {"P": {"[-11059] No Data": 1, "Kaputt 7": 1}, "Pump": {"Bad": 1}}


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [("Validity", "1", "0"), ("OpcQuality", "216", "64"), ("Quality", "192", "0"), ("Quality", "0", "1")]
    + [("Status", "Good", "Uncertain"), ("StatusCode", "0x0", "0x80000000")],
)
def test_bad_quality_is_a_gap(write, header, good, bad):
    rows = [f"T,2024-03-14 10:0{i},{i},{bad if i == 1 else good}" for i in range(4)]
    has(read(write("\n".join([f"Tag,Time,Value,{header}", *rows]))), T=[0, NAN, 2, 3])


def test_a_products_quality_is_a_tag_but_a_tags_quality_is_not(write):
    data = read(write("T,T Quality,quality\n1,Good,0.5\n2,Bad,0.6\n3,Good,0.7\n"))
    assert data.tags == ["T", "quality"]
    has(data, T=[1, NAN, 3])


def test_like_names_of_two_units_stay_apart(write):
    rows = [f"2024-03-14 10:0{i},{unit},T,{i + add}" for unit, add in (("R1", 0), ("R2", 10)) for i in range(3)]
    has(read(write("\n".join(["time,reactor,field,value", *rows]))), **{"R1.T": [0, 1, 2], "R2.T": [10, 11, 12]})
    rows = [f"2024-03-14 10:0{i},{unit},{i + add},5" for i in range(3) for unit, add in (("R1", 0), ("R2", 10))]
    has(read(write("\n".join(["time,reactor,T,P", *rows]))), **{"R2.T": [10, 11, 12], "R1.P": [5, 5, 5]})


def test_tag_names_are_found_when_the_first_lines_are_all_of_one_tag(write):
    rows = [
        f"{tag},2024-03-14 10:{i // 60:02}:{i % 60:02},{i * size}"
        for tag, size in (("A", 1), ("B", 2))
        for i in range(500)
    ]
    has(read(write("\n".join(["Messpunkt,Zeit,Wert", *rows]))), A=np.arange(500), B=2 * np.arange(500))


@pytest.mark.parametrize("row", ["{},{},{},{}", "{},{},{},{},", '"{}","{},5","{},5","{},5"'])
def test_a_row_that_lost_a_cell_is_left_out_and_counted(write, row):
    rows = [row.format(f"2024-03-14 10:0{i}", i, 100 + i, 200 + i) for i in range(8)]
    rows[4] = re.sub(r',"?104(,5")?', "", rows[4])
    export = read_export(write("time,T,P,F\n" + "\n".join(rows) + "\n"))
    assert (export.dataset.frame["P"] // 1).tolist() == [100, 101, 102, 103, 105, 106, 107]
    assert export.report.rows_left_out == {"with fewer cells than the others": 1}


@pytest.mark.parametrize(("last", "short"), [("F", range(0, 20, 4)), ("F", range(1, 20)), ("Remarks", [7])])
def test_rows_stay_where_the_writer_leaves_off_empty_cells(write, last, short):
    end = ",ok" if last == "Remarks" else ",5"
    rows = [f"2024-03-14 10:{i:02},{i},{100 + i}" + end * (i not in short) for i in range(20)]
    assert read(write(f"time,T,P,{last}\n" + "\n".join(rows) + "\n")).frame["P"].tolist() == list(range(100, 120))


def test_a_short_year_may_come_first(write):
    assert clock(read(write("time,T\n24-03-10 10:00,1\n24-03-11 10:00,2\n")), "%F") == ["2024-03-10", "2024-03-11"]


def test_values_hold_on_one_grid_but_not_across_an_outage(write):
    fast = [f"T,2024-03-14 10:0{i}:00,{i}" for i in range(4)] + [f"T,2031-01-01 08:0{i}:30,{i}" for i in range(3)]
    slow = ["P,2024-03-14 10:00:20,5", "P,2024-03-14 10:02:40,6", "P,2031-01-01 08:01:00,7"]
    data = read(write("\n".join(["tag,time,value", *slow, *fast])))
    assert clock(data, "%M:%S") == ["00:00", "01:00", "02:00", "03:00", "00:30", "01:30", "02:30"]
    has(data, T=[0, 1, 2, 3, 0, 1, 2], P=[NAN, 5, 5, 6, NAN, 7, 7])


def test_nothing_holds_once_the_logger_says_that_it_stopped(write):
    rows = ["T;10:00;1", "Pump;10:00;-1", "T;10:01;2", "$RT_OFF$;10:01:30;0", "T;10:03;3", "T;10:04;4"]
    data = read(write("VarName;TimeString;VarValue\n" + "\n".join(rows).replace(";10", ";14/03/2024 10")))
    assert data.tags == ["T", "Pump"]
    has(data, Pump=[-1, -1, NAN, NAN])


def test_a_tag_stored_on_change_holds_but_a_dead_sensor_does_not(write):
    rows = [f"2024-03-14 10:0{i},{i},{'' if i % 3 else i},{i if i < 4 else ''}" for i in range(8)]
    path = write("\n".join(["time,T,slow,dead", *rows]))
    has(read(path), slow=[0, 0, 0, 3, 3, 3, 6, 6], dead=[0, 1, 2, 3] + [NAN] * 4)
    has(read(path, hold=[]), slow=[0, NAN, NAN, 3, NAN, NAN, 6, NAN])


def test_a_time_and_a_value_column_per_tag(write):
    text = "A Time;A Value;B Time;B Value;C Time;C Value\n@0;1;;;@0;7\n@1;2;;;@2;8\n@2;3;;;;\n"
    export = read_export(write(text.replace("@", "2024-03-14 10:0"), encoding="utf-16"))
    has(export.dataset, A=[1, 2, 3], C=[7, 7, 8])
    assert export.report.left_out == {"B": "having no values"}


def test_day_or_month_first_is_asked_unless_the_file_tells(write):
    path = write("time,T\n04/03/2024 10:00,1\n04/03/2024 10:01,2\n")
    with pytest.raises(InputError, match="04/03/2024 10:00.*--day-first"):
        read(path)
    assert [clock(read(path, day_first=it), "%d %b")[0] for it in (True, False)] == ["04 Mar", "03 Apr"]
    late = "time,T\n" + "".join(f"04/03/2024 10:{i // 60:02}:{i % 60:02},1\n" for i in range(900)) + "04/13/2024 9:00,2"
    midnight = "time,T\n04/03/2024 23:58,1\n04/03/2024 23:59,1\n05/03/2024,2\n"
    witness = "time,Time_ms,T\n04/03/2024 12:00,45355500000,1\n04/03/2024 12:01,45355500694.4,2\n"
    assert [clock(read(write(it)), "%d %b")[0] for it in (late, midnight, witness)] == ["03 Apr", "04 Mar", "04 Mar"]
    assert clock(read(write("time,T\n2024-03-04 10:00,1\n"), day_first=True), "%d %b") == ["04 Mar"]


AUTUMN = ["01:40", "02:00", "02:20", "02:40", "02:00", "02:20", "02:40", "03:00"]


@pytest.mark.parametrize("timezone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("layout", ["wide", "newest first", "long by time", "long by tag"])
def test_the_hour_that_autumn_repeats_is_kept_in_order(write, timezone, layout):
    stamps = [(f"27.10.2024 {time}", i) for i, time in enumerate(AUTUMN)]
    long = [f"{time};{tag};{i}" for time, i in stamps for tag in "TP"]
    wide = [f"{time};{i};{i}" for time, i in stamps]
    rows = {"wide": wide, "newest first": wide[::-1], "long by time": long, "long by tag": long[::2] + long[1::2]}
    data = read(write("\n".join(["time;tag;value" if "long" in layout else "time;T;P", *rows[layout]])), None, timezone)
    assert clock(data) == AUTUMN and data.period == 1200
    has(data, T=range(8), P=range(8))


def test_zones(write):
    spring = write("time,T\n2024-03-31 01:40,1\n2024-03-31 03:00,2\n")
    assert read(spring, timezone="Europe/Berlin").period == 1200
    for text in ("2024-03-14T11:00:00+01:00", "14/03/2024 05:00:00 EST", "1710410400", "1710410400000"):
        assert clock(read(write(f"time,T\n{text},1\n"), timezone="Asia/Tokyo")) == ["19:00"]


def test_rows_stamped_only_to_the_minute_are_all_kept(write):
    rows = [f"{i},2024-03-14 10:0{i // 4},{i // 2}" for i in range(1, 14)]
    data = read(write("\n".join([",time,T", *rows])))
    assert data.tags == ["T"] and data.period == 15 and clock(data, "%M:%S")[:4] == ["00:15", "00:30", "00:45", "01:00"]
    has(data, T=np.arange(1, 14) // 2)


@pytest.mark.parametrize("times", [["0", "1.5"], ["00:00:00", "00:00:01.5"]])
def test_batches_keep_their_elapsed_time_and_their_names(write, times):
    rows = [f"{batch},{n},{time},4.0,{n}" for batch in ("010", "002") for n, time in enumerate(times)]
    data = read(write("\n".join(["Batch ID,sample,Time,Step Number,T", *rows])))
    assert list(data.frame) == ["time", "batch", "phase", "T"] and data.period is None
    assert list(data.batch_rows()) == ["010", "002"] and set(data.frame["phase"]) == {"4"}
    has(data, time=[0, 1.5, 0, 1.5])


def test_a_long_table_of_batches_that_each_start_at_zero(write):
    rows = [f"{batch},{t},{tag},{batch * 10 + t}" for batch in (1, 2) for t in range(3) for tag in "TP"]
    data = read(write("\n".join(["batch,time,tag,value", *rows])))
    assert data.frame["batch"].tolist() == list("111222")
    has(data, time=[0, 1, 2] * 2, P=[10, 11, 12, 20, 21, 22])


def test_several_files_are_batches_tags_or_pieces(write, tmp_path):
    def table(header, *minutes):
        return "\n".join([f"time,{header}", *(f"2024-03-14 10:{it:02},{it}" for it in minutes)])

    batches = read([write(table("T", 0, 1), "a2.csv"), write(table("T", 0, 1, 2), "a10.csv")])
    assert {name: len(rows) for name, rows in batches.batch_rows().items()} == {"a2": 2, "a10": 3}
    assert list(read(tmp_path).batch_rows()) == ["a2", "a10"]
    tags = read([write(table("Value", 0, 1, 2), "TI.1.csv"), write(table("Value", 0, 2), "PI.csv")])
    has(tags, **{"TI.1": [0, 1, 2], "PI": [0, 0, 2]})
    pieces = read([write(table("T", 1, 2, 3), "b.csv"), write(table("T", 0, 1, 2), "a.csv")])
    assert "batch" not in pieces.frame
    has(pieces, T=[0, 1, 2, 3])


def test_packed_and_typed_files(write, tmp_path):
    clean = read(write(CLEAN)).frame
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/export.csv", CLEAN)
        archive.writestr("__MACOSX/._export.csv", b"\0\1")
    clean.set_index("time").to_parquet(tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    book.active.append(["Exported for the line meeting"])
    sheet = book.create_sheet("Data")
    for row in [["Title"], [], list(clean), *([datetime(2024, 3, 14, 10, i), *clean.iloc[i, 1:]] for i in range(3))]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    for path in (write(gzip.compress(CLEAN.encode()), "a.csv.gz"), *tmp_path.glob("a.[zpx]*")):
        pd.testing.assert_frame_equal(read(path).frame, clean)


def test_a_saved_profile_reads_next_weeks_file(write):
    first = read_export(write("time;T;Step\n14/03/2024 10:00;1,5;1\n"), columns={"Step": "tag"}).profile.to_json()
    data = read(write("time;T;Step\n04/05/2024 10:00;1,234;1\n"), profile=first)
    assert clock(data, "%d %b") == ["04 May"]
    has(data, T=[1.234], Step=[1])


def test_blocks_do_not_change_the_result(write, monkeypatch):
    rows = [f'2024-03-14 10:{i:02},{i if i < 50 else "Bad"},"a\nb",{"On" if i > 30 else ""}' for i in range(60)]
    path = write("\n".join(["time,T,note,Pump", *rows]))
    whole = read(path).frame
    monkeypatch.setattr(files, "BLOCK", 100)
    pd.testing.assert_frame_equal(read(path).frame, whole)
    assert len(whole) == 60


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("time,T\n", "No rows"),
        (bytes(range(256)) * 20, "not a table of text"),
        (gzip.compress(CLEAN.encode() * 50)[:60] + b"\0" * 4, "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1 and no more", "Parquet"),
        ("time,T,T\n2024-03-14,1,2\n", "Two columns are named 'T'"),
        ("T,P\n1,2\n3,-inf\n", "P holds infinity, first in its sample 2"),
        ("time,T\n13/03/2024,1\n03/14/2024,2\n", "day first .13/03/2024. and others the month"),
        ("time,T\n2024-02-28,1\n2024-02-31,2\n", "no such time as '2024-02-31'"),
        ("time,T\n" + "2024-03-14,1\n" * 9 + "45365.5,2\n" * 5, "5 rows hold values but no time"),
        ("time,T\nmorning,1\nnoon,2\n", "'morning' in column time"),
        ("T;P\n1,234;5\n987;6\n", "'1,234' is 1234 if .* 1.234 if"),
        ("time,T\n2024-03-14,1,5\n2024-03-15,2,5\n", "decimal commas must be in quotes"),
        (CLEAN * 1 + "2024-03-14 10:03:00,61,5,1300.5\n", "more cells than the header"),
        ('[{"time": "2024-03-14", "T": 1}]', "JSON, XML or a web page"),
        ("ts,T\n03/14 10:00,1\n03/14 10:01,2\n", "'03/14 10:00' in column ts"),
        ("time,T\n2024-11-03,1\n2024-12-03,2\n13/03/2024,3\n14/03/2024,4\n", "different formats"),
        ("T;P\n60.123.456;1\n60.12;2\n", "a spreadsheet has changed"),
        ("T;P;N\n60.5;0,25;1,200\n61.5;0,5;1,201\n", "'1,200' is 1200"),
        ('T,P,Note\n1,2,"see\n3,4,\n5,6,valve 2"\n7,8,\n', "quote before 'see'"),
        ("time,T [°C]\n2024-03-14,1\ntime,T [°F]\n2024-03-15,2\n", "in °C and further down in °F"),
        ("tag,time,value,unit\nT,2024-03-14,1,K\nT,2024-03-15,2,°C\n", "T is in K and °C"),
        ("time,T\n" + "".join(f"2024-03-1{i % 6},{i}.5\n" for i in range(12)), "several records in one"),
        ("T\n" + "1" * (files.MAX_LINE + 5), "longer than"),
        (",".join(["1"] * (files.MAX_COLUMNS + 1)), "limit is 10,000"),
    ],
    ids=lambda it: str(it)[:20].encode("ascii", "ignore").decode().replace("\0", ""),
)
def test_bad_input_is_refused_with_its_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"timezone": "Mars/Base"}, "not a time zone"),
        ({"encoding": "klingon"}, "not an encoding"),
        ({"dayfirst": True}, "not a setting"),
        ({"period": -1}, "positive"),
        ({"columns": {"T": "boss"}}, "role of T"),
    ],
)
def test_bad_settings_are_refused(write, settings, message):
    with pytest.raises(InputError, match=message):
        read(write(CLEAN), **settings)


def test_what_unpacks_past_the_limit_is_refused_unread(write, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "1\n" * 50_000)
    in_parts = gzip.compress(b"T\n" + b"1\n" * 50_000) + gzip.compress(b"1\n")  # its stated size is the last part's
    for path in (tmp_path / "a.zip", write(gzip.compress(b"1\n" * 50_000), "a.gz"), write(in_parts, "b.gz")):
        with pytest.raises(InputError, match="unpacked"):
            read(path)
