"""Whole tables: layouts, encodings, doubts, rejected rows and limits."""

import gzip
from datetime import date

import pandas as pd
import pytest
from openpyxl import Workbook

from fire_ops.errors import FireOpsError
from fire_ops.readers import limits
from fire_ops.readers.roles import Roles
from fire_ops.readers.tables.columns import read_tables
from fire_ops.schema.table_format import TableFormat

CLEAN = "station,date,rain\n007,2021-08-14,1.5\nÁvila,2021-08-03,\n"
ROWS = [["007", date(2021, 8, 14), 1.5], ["Ávila", date(2021, 8, 3), None]]


def read(path, **options):
    (table,) = read_tables(path, Roles(TableFormat(**options), ["station", "date"], ["rain"]))
    days = table.accept(
        {"station": table.text("station"), "date": table.date(), "rain": table.number("rain", 0)}
    )
    return [[station, day.date(), None if pd.isna(rain) else rain] for station, day, rain in days.to_numpy()]


def workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", ",\r\n") + ",,,\n",
        CLEAN.replace("Á", "A\u0301"),
        CLEAN.replace("1.5\n", "1.5\nstation,date,rain\n"),
        'sep=;\nRain, by day\n\nSTATION;Fecha;Rain (mm)\n007;14/08/2021;1,5\n\n"Ávila";03/08/2021;NULL\n',
        "rain, date , station\n1.5, 8/14/21, 007\n, 8/3/21, Ávila",
    ],
)
def test_layouts(write, text, caplog):
    assert read(write(text)) == ROWS
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Ávila de Aragón", "cp1252"),
        ("Peñalén", "utf-8-sig"),
        ("甘孜藏族自治州", "gbk"),
        ("雅江–康定", "utf-16"),
        ("41°44′17″ −5", "utf-8"),
    ],
)
def test_encodings(write, name, encoding):
    assert read(write(CLEAN.replace("Ávila", name), encoding=encoding))[1][0] == name


def test_another_encoding_is_an_option(write):
    path = write(CLEAN.replace("Ávila", "Чита"), encoding="cp1251")
    assert read(path, encoding="windows-1251")[1][0] == "Чита"
    with pytest.raises(FireOpsError, match="not text in klingon"):
        read(path, encoding="klingon")


def test_gzip(tmp_path):
    path = tmp_path / "days.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert read(path) == ROWS
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(FireOpsError, match="download it again"):
        read(path)


def test_merged_cells_fill_their_rows(tmp_path):
    book = Workbook()
    for row in ["station", "Reading"], [None, "date"], ["007", "2021-08-14"], [None, "2021-08-15"]:
        book.active.append(row)
    for cells in "A1:A2", "A3:A4":
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    assert read(tmp_path / "merged.xlsx") == [["007", date(2021, 8, day), None] for day in (14, 15)]


def test_the_sheet_with_the_columns_is_found_and_two_need_a_choice(tmp_path):
    sheet = [["Rain"], [], ["station", "date", "rain"], *ROWS]
    assert read(workbook(tmp_path / "one.xlsx", notes=[["date", "of export"]], data=sheet)) == ROWS
    two = workbook(tmp_path / "two.xlsx", early=sheet, late=sheet[:-1])
    with pytest.raises(FireOpsError, match=r"'early', 'late'.*layer = .*--layer"):
        read(two)
    assert read(two, layer="late") == ROWS[:1]


@pytest.mark.parametrize(
    ("row", "message", "options", "values"),
    [
        (
            "a;03/04/2020;1",
            "date_order = .*--date-order",
            {"date_order": "month-first"},
            [date(2020, 3, 4), 1],
        ),
        ("a;2020-03-04;1,234", "decimal = .*--decimal", {"decimal": "comma"}, [date(2020, 3, 4), 1.234]),
    ],
)
def test_a_doubt_is_refused_until_an_option_settles_it(write, row, message, options, values):
    path = write(f"station;date;rain\n{row}\n")
    with pytest.raises(FireOpsError, match=message):
        read(path)
    assert read(path, **options) == [["a", *values]]


def test_another_column_can_settle_the_decimal_mark(write):
    assert read(write("station;date;rain;wind\na;2020-03-04;1.234;2,5\n"))[0][2] == 1234


def test_two_digit_years_are_taken_as_last_with_a_warning(write, caplog):
    path = write("station,date\na,21/08/14\n")
    assert read(path)[0][1] == date(2014, 8, 21)
    assert "--date-order year-first" in caplog.text
    assert read(path, date_order="year-first")[0][1] == date(2021, 8, 14)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("station,date\na,13/01/2020\na,01/13/2020\n", "mix day-first"),
        ("station,day\na,2020-01-01\n", "no column for date among 'station', 'day'.*--column date=NAME"),
        ("station,date,date\na,2020-01-01,2020-01-02\n", "could each be the date"),
        ('station,date\n"a,2020-01-01\nb,2020-01-02\n"c",2020-01-03\n', "row 2 .* stray quotation mark"),
        ("station,date,rain\na,2020-01-01,1,5\n", "more values than the header"),
        (CLEAN + "a,soon,1\n" * 3, r"3 of 5 rows cannot be used \(row 4: date 'soon' is not a date"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(FireOpsError, match=message) as refusal:
        read(write(text))
    assert "\n" not in str(refusal.value)


def test_mappings(write):
    path = write("Estación,date,Día\na,soon,2020-01-01\n")
    assert read(path, columns={"station": "estacion", "date": "Día"}) == [["a", date(2020, 1, 1), None]]
    with pytest.raises(FireOpsError, match=r"no column for rain \('lluvia'\)"):
        read(path, columns={"station": "estacion", "rain": "lluvia"})
    with pytest.raises(FireOpsError, match="remove 'dato'"):
        read(path, columns={"dato": "Día"})


def test_every_rejected_row_is_listed_by_its_number_in_the_file(write, caplog):
    bad = "a,2020-01-01,-9999\n,2020-01-01,1\n" + "a,2020-01-01,#DIV/0!\n" * 20
    assert len(read(write("Title\n\nstation,date,rain\n" + bad + "a,2020-01-01,1\n" * 500))) == 500
    (message,) = caplog.messages
    assert "22 of 522 rows rejected: row 4: rain '-9999' is outside 0 to inf; row 5: no station" in message
    assert message.endswith("also rows 24, 25")


def test_limits_count_unpacked_contents(tmp_path, write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_MB", 1)
    monkeypatch.setattr(limits, "MAX_TABLE_CELLS", 8)
    packed = tmp_path / "large.csv.gz"
    packed.write_bytes(gzip.compress(CLEAN.encode() * 30_000))
    for path in packed, workbook(tmp_path / "large.xlsx", data=[[f"{n}" * 10_000] for n in range(100)]):
        with pytest.raises(FireOpsError, match="limit of 1 MB"):
            read(path)
    with pytest.raises(FireOpsError, match="limit of 8 cells"):
        read(write(CLEAN))


def test_files_that_are_absent_or_misnamed(tmp_path, write):
    with pytest.raises(FireOpsError, match="check the path"):
        read(tmp_path / "absent.csv")
    for name in "text.xlsx", "text.xls":
        with pytest.raises(FireOpsError, match="again"):
            read(write(CLEAN, name))
    with pytest.raises(FireOpsError):
        read(workbook(tmp_path / "book.csv", data=ROWS))
