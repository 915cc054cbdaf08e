import csv
import io

import pytest
from click.testing import CliRunner

from fire_ops.commands.inspect import inspect
from fire_ops.schema.table_format import TableFormat


def run(path, *options):
    return CliRunner().invoke(inspect, [str(path), *options], catch_exceptions=False)


def test_fires_print_as_csv_with_notes_apart(write):
    path = write("Día;lat;lon;ha\n03/04/2020 23:30Z;41º44'17'';6º53'34'';-2\n")
    result = run(path, "--column=date=día", "--date-order=day-first", "--unsigned=west", "--utc-offset=1")
    assert result.stdout == "date,longitude,latitude,ha\n2020-04-04,-6.892778,41.738056,-2\n"
    assert result.stderr.startswith("Fire records: 1, 2020-04-04 to 2020-04-04")


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("line,tower,lon,lat,kv\nA,1,1,0,66\nA,2,1.01,0,66\n", "A,A,66.0,True,1.113,2"),
        ("name,lon,lat\nÁvila,-4.7,40.6\n", "Ávila,POINT (-4.7 40.6)"),
        (
            "latitude,longitude,acq_date,acq_time,satellite,confidence\n40,-3,2021-08-14,24,T,91\n",
            "2021-08-14 00:24:00,-3.0,40.0,Terra,91.0,,,False",
        ),
    ],
)
def test_the_columns_tell_the_kind(write, text, row):
    assert run(write(text)).stdout.splitlines()[1] == row


def test_text_stays_text_in_a_spreadsheet(write):
    names = ["=cmd|' /C calc'!A0", "@SUM(A1)", "-1+1", "<script>", "雅江–康定 500kV"]
    path = write("date,lon,lat,=name\n" + "".join(f"2020-01-01,1,2,{name}\n" for name in names))
    printed = [row[3] for row in csv.reader(io.StringIO(run(path).stdout))]
    assert printed == ["'=name", *(f"'{name}" for name in names[:3]), *names[3:]]


def test_every_reader_option_has_a_flag():
    assert set(TableFormat.model_fields) <= {option.name for option in inspect.params}


def test_causes_are_counted_whatever_their_spelling(write):
    causes = ["lightning", "Lightning", "lightning.", "ｌｉｇｈｔｎｉｎｇ", "arson", ""]
    path = write("date,lon,lat,cause\n" + "".join(f"2020-01-01,1,2,{cause}\n" for cause in causes))
    assert "Causes: lightning: 4, arson: 1, no cause: 1" in run(path).stderr
    filtered = run(path, "--cause=LIGHTNING")
    assert [row.split(",")[3] for row in filtered.stdout.splitlines()[1:]] == causes[:4]
    assert "Left out for their cause: 2 (arson: 1, no cause: 1)" in filtered.stderr
