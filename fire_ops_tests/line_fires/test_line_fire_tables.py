import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.config.line_fires import FireSizeSettings, LineFireSettings
from fire_ops.errors import FireOpsError
from fire_ops.readers.line_fires import (
    read_fire_sizes,
    read_kilometres,
    read_line_fires,
    read_shutoffs,
)
from fire_ops.readers.tables.questions import questions_of, read_questions
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "table.csv").write_text(text, encoding=encoding)
        return path

    return save


def test_only_the_rows_that_count_are_read_and_the_others_may_be_broken(saved):
    path = saved(
        "Fecha;Lat;Lng;Utility;Causa;Voltage_V\n"
        "25/03/2020;40,5;-3,5;pg&e ;Línea;12000\n"
        "26/03/2020;40,6;-3,5;PG&E;LINEA;60000\n"
        "27/03/2020;40,7;-3,5;PG&E;linea;\n"
        "28/03/2020;40,8;-3,5;PG&E;rayo;12000\n"
        "soon;;;SCE;linea;12000\n",
        "cp1252",
    )
    where = {"utility": "PG&E", "voltage_v": {"below": 60_000}}
    fires = read_line_fires(path, LineFireSettings(files=path, causes="linea", where=where), 1)
    assert fires[["date", "latitude", "voltage_kv"]].to_numpy().tolist() == [
        [pd.Timestamp("2020-03-25"), 40.5, 12]
    ]
    with pytest.raises(FireOpsError, match="has no column 'owner'"):
        read_line_fires(path, LineFireSettings(files=path, where={"owner": "x"}), 1)


@pytest.mark.parametrize(
    ("header", "unit", "area_ha"),
    [
        ("Area (ha)", None, 30),
        ("acres", None, 12.14),
        ("area (km²)", None, 3000),
        ("过火面积（亩）", None, 2),
        ("area", "m2", 0.003),
    ],
)
def test_areas_are_read_in_their_unit(saved, header, unit, area_ha):
    path = saved(f"date,longitude,latitude,{header}\n2020-01-01,3,40,30\n2020-01-02,3,40,-9999\n")
    fires = read_fire_sizes(path, FireSizeSettings(files=path, least_area_ha=1, area_unit=unit), 0)
    assert fires["area_ha"].tolist() == pytest.approx([area_ha, np.nan], rel=1e-3, nan_ok=True)


@pytest.mark.parametrize(("header", "unit"), [("area", None), ("acres", "ha")])
def test_an_areas_unit_is_never_guessed(saved, header, unit):
    path = saved(f"date,longitude,latitude,{header}\n2020-01-01,3,40,30\n")
    with pytest.raises(FireOpsError, match="area_unit"):
        read_fire_sizes(path, FireSizeSettings(files=path, least_area_ha=1, area_unit=unit), 0)


def test_kilometres_and_shutoffs(saved):
    places = read_kilometres(saved("Circuit;Lon;Lat;Length (km)\nA 1;3,5;40,5;1,25\n"), DEFAULT_FORMAT)
    assert places[["circuit", "km"]].to_numpy().tolist() == [["A 1", 1.25]]
    shutoffs = read_shutoffs(
        saved("date,feeder,hours\n2020-01-01,A 1,6\n2020-01-02,A 1,\n"), DEFAULT_FORMAT, 0
    )
    assert shutoffs["hours"].tolist() == [6, 24]


@pytest.mark.parametrize(
    ("header", "km"),
    [
        ("km", 10),
        ("Length (mi)", 16.09344),
        ("Circuit miles", 16.09344),
        ("Length (m)", 0.01),
        ("LengthFt", 0.003048),
        ("长度（千米）", 10),
    ],
)
def test_a_length_is_found_and_read_in_its_unit(saved, header, km):
    path = saved(f"circuit,lon,lat,{header}\nA,3,40,10\n")
    for format in (DEFAULT_FORMAT, TableFormat(columns={"km": header})):
        assert read_kilometres(path, format)["km"].tolist() == pytest.approx([km])


def test_a_measure_without_a_unit_is_not_guessed(saved):
    path = saved("date,circuit,lon,lat,length,duration\n2024-08-01,A,3,40,10,30\n")
    with pytest.raises(FireOpsError, match="'length' is not stated"):
        read_kilometres(path, DEFAULT_FORMAT)
    with pytest.raises(FireOpsError, match="'duration' is not stated"):
        read_shutoffs(path, DEFAULT_FORMAT, 0)
    assert read_kilometres(path, TableFormat(columns={"km": "length"}))["km"].tolist() == [10]


@pytest.mark.parametrize(
    ("header", "row", "hours"),
    [
        ("Date,Hours", "2024-08-01,72", [24, 24, 24]),
        ("Date,Duration (min)", "2024-08-01,30", [0.5]),
        ("Date,Days", "2024-08-01,1.5", [24, 12]),
        ("Date,Time,Hours", "2024-08-01,20:00,10", [4, 6]),
        ("Start date,End date", "2024-08-01,2024-08-04", [24, 24, 24, 24]),
        ("Start date,End date", "2024-08-01,", [24]),
        ("Start date,End date,Hours", "2024-08-01,2024-08-02,30", [15, 15]),
        ("Date,End", "2024-08-01 20:00,2024-08-04 08:00", [4, 24, 24, 8]),
        ("Start time,End time", "2024-08-01 20:00,2024-08-02 08:00", [4, 8]),
        ("Start (UTC),End (UTC)", "2024-08-02 04:00,2024-08-02 16:00", [4, 8]),
        ("Date,Start time,End time", "2024-08-01,20:00,08:00", [4, 8]),
        ("Start date,Start time,End date,End time", "2024-08-01,20:00,2024-08-03,08:00", [4, 24, 8]),
    ],
)
def test_a_shutoff_is_spread_over_its_days(saved, header, row, hours):
    shutoffs = read_shutoffs(saved(f"Circuit,{header}\nA,{row}\n"), DEFAULT_FORMAT, -8)
    assert shutoffs["hours"].tolist() == pytest.approx(hours)
    assert shutoffs["date"].tolist() == pd.date_range("2024-08-01", periods=len(hours)).tolist()


@pytest.mark.parametrize(
    ("end", "message"),
    [("2024-07-31", "ends before"), ("2034-08-01", "more than a year"), ("soon", "not a date")],
)
def test_a_shutoff_that_makes_no_sense_is_refused(saved, end, message):
    with pytest.raises(FireOpsError, match=message):
        read_shutoffs(saved(f"circuit,date,end\nA,2024-08-01,{end}\n"), DEFAULT_FORMAT, 0)


def test_empty_rows_and_repeated_headers_keep_their_place(saved):
    path = saved("time,lon,lat\n,,\n2020-01-01,3,40\n\ntime,lon,lat\n2020-01-02,4,40\n\n")
    written, questions = read_questions(path, DEFAULT_FORMAT, 0)
    assert written["lon"].tolist() == ["", "3", "", "lon", "4"]
    assert questions["longitude"].tolist() == pytest.approx([np.nan, 3, np.nan, np.nan, 4], nan_ok=True)


@given(st.integers(0, 47), st.integers(-12, 14), st.integers(-12, 14))
def test_an_instant_falls_on_its_local_day(hour, zone, offset_hours):
    instants = pd.date_range(f"2020-06-01T00:00{zone:+03d}:00", periods=4) + pd.Timedelta(hours=hour)
    points = pd.DataFrame({"time": instants, "longitude": 3.0, "latitude": 40.0})
    local = (instants.tz_convert(None) + pd.Timedelta(hours=offset_hours)).normalize()
    assert questions_of(points, DEFAULT_FORMAT, offset_hours)["date"].tolist() == local.tolist()


def test_every_question_keeps_its_row_and_its_text(saved, caplog):
    path = saved("date,time,lon,lat,id\n2020-01-01,23:30,3,40,007\nnever,10:00,3,40,NA\n2020-01-03,,,40,\n")
    written, questions = read_questions(path, DEFAULT_FORMAT, 8)
    assert written["id"].tolist() == ["007", "NA", ""]
    assert questions["date"].tolist() == [pd.Timestamp("2020-01-01"), pd.NaT, pd.NaT]
    assert "2 rows have no readable time or place, and stay empty: 3, 4" in caplog.text
