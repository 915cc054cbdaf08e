"""NASA FIRMS active-fire files in every layout that is delivered, as one table of detections."""

from pathlib import Path

import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers.numerals import parse_number, plain
from fire_ops.readers.roles import MissingColumnsError
from fire_ops.readers.tables.clocks import parse_clock
from fire_ops.readers.tables.columns import Table
from fire_ops.readers.tables.points import join_places, read_point_tables
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat

REQUIRED = ["acq_date", "acq_time", "satellite", "confidence"]
OPTIONAL = ["frp", "type", "version", "daynight"]
MCD14ML_HEADERS = {
    "acq_date": ["YYYYMMDD"],
    "acq_time": ["HHMM"],
    "satellite": ["sat"],
    "confidence": ["conf"],
    "daynight": ["dn"],
}
SATELLITE_CODES = {
    "Terra": ["t"],
    "Aqua": ["a"],
    "Suomi-NPP": ["n", "npp", "snpp"],
    "NOAA-20": ["1", "j1", "n20"],
    "NOAA-21": ["2", "j2", "n21"],
}
SATELLITES = {code: name for name, codes in SATELLITE_CODES.items() for code in [plain(name), *codes]}
VIIRS_CONFIDENCE_PCT = {"l": 15.0, "low": 15.0, "n": 55.0, "nominal": 55.0, "h": 90.0, "high": 90.0}
TYPES = range(4)  # vegetation, volcano, other static land source, offshore


def read_detections(path: Path, format: TableFormat = DEFAULT_FORMAT, *, strict: bool = True) -> pd.DataFrame:
    """One row a detection. A damaged row refuses the file, since a thinned file would pass for fewer fires.

    The columns are `time_utc`, `longitude`, `latitude`, `satellite`, `confidence_pct`, `frp_mw`, `type`
    and `science_quality`, which is false for near-real-time data. Without `strict`, damaged rows are left out,
    however many.
    """
    try:
        tables = read_point_tables(path, format, REQUIRED, OPTIONAL, MCD14ML_HEADERS)
    except MissingColumnsError as error:
        raise FireOpsError(
            f"{path} is not a FIRMS file with the columns latitude, longitude, {', '.join(REQUIRED)} "
            f"(it reads {' '.join(error.header)[:120]!r}): download it again"
        ) from error
    parts = [_detections(table, strict) for table in tables]
    return join_places(parts, ["time_utc", "satellite", "science_quality"])


def _detections(table: Table, strict: bool) -> pd.DataFrame:
    # These end a row and are never empty, so they show where a download was cut short.
    for role in sorted({"version", "daynight"} & table.columns.keys()):
        table.reject(table.text(role).isna(), f"no {role}")
    clocks = table.parse("acq_time", parse_clock, "a time of day")
    since_midnight = pd.to_timedelta(clocks.map(lambda clock: clock.since_midnight, na_action="ignore"))
    real_time = table.text("version").str.contains("RT", case=False, na=False)
    types = table.parse("type", _parse_type, "a type from 0 to 3").astype("Int64")
    table.reject(types.isna() & ~real_time & ("type" in table.columns), "no type")
    archived = {"version", "type"} & table.columns.keys() or plain(table.columns["acq_date"]) == "yyyymmdd"
    columns = {
        "time_utc": table.date("acq_date") + since_midnight,
        **table.coordinates(),
        "satellite": table.parse("satellite", _parse_satellite, "a MODIS or VIIRS satellite").astype("str"),
        "confidence_pct": table.parse("confidence", _parse_confidence_pct, "a confidence").astype(float),
        "frp_mw": table.number("frp"),
        "type": types,
        "science_quality": ~real_time & bool(archived),
    }
    return table.accept(columns, strict=True) if strict else table.sound_rows(columns)


def _parse_satellite(text: str) -> str | None:
    return SATELLITES.get(plain(text.removesuffix(".0")))


def _parse_confidence_pct(text: str) -> float | None:
    confidence_pct = VIIRS_CONFIDENCE_PCT.get(plain(text), parse_number(text, "point"))
    return confidence_pct if 0 <= confidence_pct <= 100 else None


def _parse_type(text: str) -> int | None:
    number = parse_number(text, "point")
    return int(number) if number in TYPES else None
