import gzip

import pandas as pd
import pytest

from fire_ops.errors import FireOpsError
from fire_ops.readers.tables.firms import read_detections

HEADER = "latitude,longitude,scan,acq_date,acq_time,satellite,confidence,version,frp,daynight\n"
FEED = (
    HEADER + "40.5,-3.25,0.4,2021-08-14,0024,1,h,2.0NRT,1.5,N\n41,-4,0.5,2021-08-14,1305,N21,low,2.0URT,,D\n"
)


@pytest.mark.parametrize(
    ("name", "count", "time", "satellite", "confidence_pct", "has_type", "science_quality"),
    [
        ("fire_archive_M-C61_576384.csv", 3702, "2002-01-01 05:25", "Terra", 72, True, True),
        ("Portugal_firms_June_2017.csv", 457, "2017-06-16 13:04", "Aqua", 83, True, True),
        ("fire_archive_SV-C2_587731.csv", 527, "2012-02-18 22:37", "Suomi-NPP", 55, True, True),
        ("MODIS_C6_1_Global_24h.csv", 36_555, "2023-08-01 00:35", "Terra", 84, False, False),
        ("J1_VIIRS_*.txt", 47_906, "2023-11-09 00:00", "NOAA-20", 55, False, False),
        ("MODIS_C6_Global_24h.zip", 12_577, "2020-05-05 00:20", "Terra", 64, False, False),
        ("MCD14ML.*.asc", 5, "2000-11-01 00:13", "Terra", 74, False, True),
    ],
)
def test_delivered_files(real_data, name, count, time, satellite, confidence_pct, has_type, science_quality):
    (path,) = (real_data / "formats/firms").glob(name)
    detections = read_detections(path)
    first = detections.iloc[0]
    assert len(detections) == count
    assert (first.time_utc, first.satellite) == (pd.Timestamp(time), satellite)
    assert first.confidence_pct == confidence_pct
    assert set(detections.type.notna()) == {has_type}
    assert set(detections.science_quality) == {science_quality}


def test_gzipped_mcd14ml(tmp_path):
    text = (
        "YYYYMMDD HHMM sat lat lon T21 T31 sample FRP conf type dn\n"
        "20210814 0013 A  -5.500  147.250 412.1 290.8   31    55.6   74 2 N \n"
    )
    (path := tmp_path / "MCD14ML.202108.061.03.txt.gz").write_bytes(gzip.compress(text.encode()))
    expected = [pd.Timestamp("2021-08-14 00:13"), 147.25, -5.5, "Aqua", 74, 55.6, 2, True]
    assert read_detections(path).iloc[0].tolist() == expected


def test_a_spreadsheet_changes_nothing(write, tmp_path):
    clean = read_detections(write(FEED))
    assert clean.satellite.tolist() == ["NOAA-20", "NOAA-21"]
    assert clean.confidence_pct.tolist() == [90, 15]
    resaved = (
        FEED.replace(",", ";").replace(".", ",").replace("0024", "24").replace("2021-08-14", "14/08/2021")
    )
    pd.read_csv(write(FEED), parse_dates=["acq_date"]).to_excel(tmp_path / "feed.xlsx", index=False)
    for path in write(resaved), tmp_path / "feed.xlsx":
        pd.testing.assert_frame_equal(read_detections(path), clean)


def test_a_header_alone_is_no_detections(write):
    pd.testing.assert_frame_equal(read_detections(write(HEADER)), read_detections(write(FEED))[:0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Invalid MAP_KEY.", "not a FIRMS file.*Invalid MAP_KEY"),
        ("<!DOCTYPE html>\n<html><title>502 Bad Gateway</title></html>", "not a FIRMS file"),
        (FEED + FEED.splitlines()[1][:-4], "row 4: no daynight"),
        (FEED.replace("0024", "0075"), "'0075' is not a time"),
        (FEED.replace(",h,", ",101,"), "'101' is not a confidence"),
        (FEED.replace("N21", "GOES"), "'GOES' is not a MODIS or VIIRS satellite"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(FireOpsError, match=message):
        read_detections(write(text))
