"""One small record, as loggers, databases, lab systems and spreadsheets write it."""

from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fdd_core import Dataset, read
from fdd_core.data.exports.lines import LineReader
from fdd_core.data.reading import read_export

NAN = np.nan
TIMES = [datetime(2024, 3, 14, 15, minute) for minute in range(8)]
T, P = 60.5 + np.arange(8), 1200.25 + np.arange(8)
RECORD = pd.DataFrame({"time": pd.array(TIMES, "M8[us]"), "T": T, "P": P})
WITH_GAP = RECORD.assign(T=np.where(T == 63.5, NAN, T))


def rows(pattern="{t},{T},{P}"):
    """A line for each sample. `day` is the fraction of the day, and `ticks` counts as .NET does."""
    return "".join(
        pattern.format(t=t, T=T[i], P=P[i], i=i, day=(900 + i) / 1440, ticks=(t - datetime.min).total_seconds() * 1e7)
        + "\n"
        for i, t in enumerate(TIMES)
    )


def readings(pattern):
    return rows(pattern.replace("@", "T")) + rows(pattern.replace("@", "P"))


def same(dataset, expected):
    pd.testing.assert_frame_equal(dataset.frame, expected)


WIDE = {
    "PLC literal": "ts,T,P\n" + rows("DT#{t:%Y-%m-%d-%H:%M:%S},{T},{P}"),
    "dotted time": "TS,T,P\n" + rows("{t:%d-%b-%y %I.%M.%S}.000000000 PM,{T},{P}"),
    "colon after the date": "Time,T,P\n" + rows("{t:%d%b%Y:%H:%M:%S},{T},{P}"),
    "French": "Horodatage;T;P\n" + rows("{t:%d/%m/%Y %Hh%M};{T};{P}"),
    "Spanish": "Fecha;Hora;T;P\n" + rows("{t:%d/%m/%Y};{t:%I:%M:%S} p. m.;{T};{P}"),
    "Korean": "시간,T,P\n" + rows("{t:%Y-%m-%d} 오후 {t:%I:%M:%S},{T},{P}"),
    "digits to the minute": "Timestamp,T,P\n" + rows("{t:%Y%m%d%H%M},{T},{P}"),
    "digits in two columns": "Date,Time,T,P\n" + rows("{t:%Y%m%d},{t:%H%M%S},{T},{P}"),
    "serial and fraction": "Date,Time,T,P\n" + rows("45365,{day:.9f},{T},{P}"),
    "ticks": "Timestamp,T,P\n" + rows("{ticks:.0f},{T},{P}"),
    "a column per part": "Year,Month,Day,Hour,Minute,T,P\n" + rows("2024,3,14,15,{i},{T},{P}"),
    "the date once": "Date,Time,T,P\n2024-03-14" + rows(",{t:%H:%M},{T},{P}"),
    "PM apart": "Date,Time,Half,T,P\n" + rows("{t:%m/%d/%Y,%I:%M},PM,{T},{P}"),
    "a comma in the time": "Time,T,P\n" + rows("{t:%d/%m/%Y, %H:%M},{T},{P}"),
    "names lined up with tabs": "Time\t\t\tT\tP\n" + rows("{t}\t{T}\t{P}"),
    "units with spaces": "Time,T,P\n" + rows("{t},{T} deg C,{P} mbar g"),
    "aligned": "Time stamp                T        P\n" + rows("{t}  {T:>6}  {P:>7}"),
    "single quotes": "'Time','T','P'\n" + rows("'{t}','{T}','{P}'"),
    "each line in one cell": '"Time,T,P"\n' + rows('"{t},{T},{P}"'),
    "padded by a spreadsheet": "Time,T,P;;\n" + rows("{t},{T},{P};;"),
    "padded by a crash": "Time,T,P\n" + rows() + "\0" * 3000,
    "signs and exponents": "SeqNo,Time,T,P\n" + rows("{i},{t},+ {T},{P}D+00"),
    "names in a row above": "Ch,,1,2\nTag,,T,P\nDate,Time,,\n" + rows("{t:%Y/%m/%d},{t:%H:%M},{T},{P}"),
    "commas in a remark": "Time,T,P,Comment\n" + rows("{t},{T},{P},").replace("1.25,", "1.25,check, then go"),
}
OTHERS = {
    "a row per tag": "\n".join(",".join(map(str, row)) for row in (["Tag", *TIMES], ["T", *T], ["P", *P])),
    "a table per tag": "Tag: T\nTime,Value\n" + rows("{t},{T}") + "\nTag: P\nTime,Value\n" + rows("{t},{P}"),
    "the name once": "Tag,Time,Value\nT" + rows(",{t},{T}") + "P" + rows(",{t},{P}"),
    "pairs with a spacer": "T,,,P,\n" + rows("{t},{T},,{t},{P}"),
    "a vendor's word for good": "Tag,Time,Value,Status\n" + readings("@,{t},{@},SPONT"),
    "cut short": "Time,T,P\n" + rows() + "2024-03-14 15:08:00,6",
    "averages": "Time,Tag,Min,Max,Avg\n" + readings("{t},@,0,9999,{@}"),
    "a unit that changes": "Tag,Time,Value,Unit\n" + readings("@,{t},{@},mbar").replace("1203.25,mbar", "1.20325,bar"),
}
GAPPY = {
    "aligned": "Time                 T     P\n" + rows("{t}  {T}  {P}").replace("63.5", "    "),
    "placeholder": "Time,T,P\n" + rows().replace("63.5", "-9999"),
    "overflow": "Time,T,P\n" + rows().replace("63.5", "3.402823E+38"),
    "a prefix among plain numbers": "Time,T,P\n" + rows().replace("63.5", "1.2 K"),
    "qualities last": "Time,T,P,T_Quality,P_Quality\n" + rows("{t},{T},{P},192,192").replace("3.25,192", "3.25,0"),
    "confidence": "Time,T - Value,T - Confidence,P - Value,P - Confidence\n"
    + rows("{t},{T},100,{P},100").replace("63.5,100", "0,0"),
    "status letters": "Time,T,Sts_00,P,Sts_01\n" + rows("{t},{T}, ,{P}, ").replace("63.5, ", "0,E"),
}


@pytest.mark.parametrize(("name", "text"), [*WIDE.items(), *OTHERS.items()], ids=[*WIDE, *OTHERS])
def test_the_record_is_read_and_its_profile_reads_it_again(write, name, text):
    export = read_export(write(text))
    same(export.dataset, RECORD)
    same(read(write(text), profile=export.profile), RECORD)


@pytest.mark.parametrize("name", GAPPY)
def test_no_value_is_a_gap_and_moves_no_other(write, name):
    same(read(write(GAPPY[name])), WITH_GAP)


@pytest.mark.parametrize("text", [*WIDE.values(), GAPPY["placeholder"], GAPPY["aligned"]], ids=[*WIDE, "gap", "blank"])
def test_a_live_file_reads_alike(write, text):
    export = read_export(write(text))
    reader = LineReader(text, export.profile)
    lines = [line for it in text.splitlines()[reader.header_lines :] for line in reader.parse(it)]
    assert [line.time for line in lines] == [pd.Timestamp(time).timestamp() for time in TIMES]
    np.testing.assert_array_equal(np.array([line.values.get("T") for line in lines], float), export.dataset.frame["T"])


def test_a_typographic_minus_does_not_pass_for_another_encoding(write):
    text = "time,batch,T,Pump\n" + "".join(f"{t},B1,−{i}.25,On\n" for i, t in enumerate(TIMES)) * 3
    assert read(write(text)).frame["T"].tolist() == [-i - 0.25 for i in range(8)]


def test_tag_names_win_over_their_descriptions(write):
    assert read(write(",Jacket heat,Head pressure\n,TI1.PV,PI2.PV\n" + rows())).tags == ["TI1.PV", "PI2.PV"]


@pytest.mark.parametrize("title", ["", "Report\nLine 2\nWeek 12\n"])
def test_a_profile_finds_its_columns_under_another_title(write, title):
    profile = read_export(write("Report\nTime,T,P\n" + rows())).profile
    same(read(write(title + "Time,T,P\n" + rows()), profile=profile), RECORD)


def test_a_tag_that_really_goes_so_low_keeps_its_nines(write):
    assert read(write("T\n-1200\n-999\n-99999\n")).frame["T"].fillna(0).tolist() == [-1200, -999, 0]


def test_a_grade_that_is_measured_is_a_tag(write):
    path = write("Grade,Step\n" + rows("{T},1.5"))
    assert read(path).tags == Dataset.from_frame(pd.read_csv(path)).tags == ["Grade"]


def test_tags_that_are_named_like_parts_of_a_time(write):
    assert read(write("Date,Hours,MS\n2024-03-14,8,900\n2024-03-15,9,950\n")).tags == ["Hours", "MS"]


def test_milliseconds_in_a_column_of_their_own(write):
    data = read(write("Date,Time,Millitm,T\n03/14/2024,10:00:00,250,1\n03/14/2024,10:00:01,750,2\n"))
    assert data.frame["time"].dt.strftime("%S.%f").tolist() == ["00.250000", "01.750000"]


@pytest.mark.parametrize("header", ["TagIndex", "Kanal"])
def test_tags_that_are_numbered(write, header):
    data = read(write(f"Time,{header},Val\n" + rows("{t},1,{T}\n{t},2,{P}")))
    same(data, RECORD.rename(columns={"T": "1", "P": "2"}))


def test_like_names_take_the_title_above_them(write):
    assert read(write(",R1,,R2,\nTime,PV,SP,PV,SP\n" + rows("{t},{T},1,{P},2"))).tags == [
        "R1 PV",
        "R1 SP",
        "R2 PV",
        "R2 SP",
    ]


def test_a_value_in_force_from_long_before_holds_from_the_start(write):
    data = read(write("Tag,Time,Value\nSP,2023-01-02 03:04:05,50\n" + readings("@,{t},{@}")))
    same(data, RECORD.assign(SP=50.0)[["time", "SP", "T", "P"]])


def test_null_between_changes_holds(write):
    text = "Time,T,P\n" + "".join(f"{t},{i},{'NULL' if i % 4 else i}\n" for i, t in enumerate(TIMES))
    assert read(write(text)).frame["P"].tolist() == [0, 0, 0, 0, 4, 4, 4, 4]


@pytest.mark.parametrize(
    "text",
    [
        "Run,Time,T,P\n" + rows("1,{i},{T},{P}") + rows("2,{i},{T},{P}"),
        "Lote,Batch Age (h),T,P\n" + rows("1,{i},{T},{P}") + rows("2,{i},{T},{P}"),
        "Batch,Start,Time,T,P\n" + rows("1,2024-03-14,{i},{T},{P}") + rows("2,2024-03-15,{i},{T},{P}"),
        "Batch,Time,T,P\n" + "".join(rows(n + ",0 days 00:00:0{i},{T},{P}") + f"{n} Total,,1,2\n" for n in "12"),
        "".join(f"Batch No.:,{n}\n\nTime,T,P\n" + rows("{i},{T},{P}") for n in "12"),
        "batch,sample,variable,value\n" + readings("1,{i},@,{@}") + readings("2,{i},@,{@}"),
    ],
    ids=["by restarts", "by age", "with a start date", "with subtotals", "under captions", "melted"],
)
def test_two_batches_on_their_own_clocks(write, text):
    expected = {"time": np.tile(np.arange(8.0), 2), "batch": list("1111111122222222"), "T": [*T, *T], "P": [*P, *P]}
    same(read(write(text)), pd.DataFrame(expected))


def test_lab_results_become_a_row_per_batch(write):
    data = read(write("Lot,Test,Result,Unit\nA,Viscosity,12.5,cP\nA,Water,0.2,%\nB,Water,<0.1,%\nB,Viscosity,13,cP\n"))
    same(data, pd.DataFrame({"batch": ["A", "B"], "Viscosity": [12.5, 13], "Water": [0.2, NAN]}))
    assert data.units == {"Viscosity": "cP", "Water": "%"}


def test_limits_and_statistics_are_no_samples(write):
    same(read(write("Sample,T,P\nUSL,70,1300\n" + rows("{i},{T},{P}") + "\nStd. Dev.,2,2\n")), RECORD[["T", "P"]])


def test_a_preamble_that_looks_like_data(write):
    preamble = "Samples\t8\t8\nUnit\tC\tmbar\nX_Dimension\tTime\tTime\nX0\t0\t0\nDelta_X\t1\t1\nX_Value\tT\tP\n"
    same(read(write(preamble + rows("{i}\t{T}\t{P}"))), RECORD.assign(time=np.arange(8.0)))


def test_a_workbook_with_other_sheets_and_long_durations(tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Cover": [["Start", TIMES[0]], ["Rows", 8]],
        "Data": [["Time", "T"], *([timedelta(hours=12 * i), value] for i, value in enumerate(T))],
        "Tags": [["Tag", "Low", "High"], ["T", 0, 100]],
    }
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(tmp_path / "a.xlsx")
    export = read_export(tmp_path / "a.xlsx")
    same(export.dataset, pd.DataFrame({"time": 43_200.0 * np.arange(8), "T": T}))
    assert list(export.report.left_out) == ["a.xlsx/Cover", "a.xlsx/Tags"]


def test_each_file_has_its_own_decimal_mark(write):
    paths = [write("T;P\n1,5;2,25\n", "a.csv"), write("T;P\n1.625;2.25\n", "b.csv")]
    assert read(paths).frame["T"].tolist() == [1.5, 1.625]
