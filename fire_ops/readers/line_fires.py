"""The tables from which the models of line fires learn: records, kilometres by place, and shutoffs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fire_ops.config.line_fires import Condition, FireSizeSettings, Records
from fire_ops.errors import FireOpsError
from fire_ops.readers import numerals
from fire_ops.readers.lines.voltages import read_voltages_kv
from fire_ops.readers.roles import MissingColumnsError, Roles
from fire_ops.readers.tables.causes import count_causes, has_cause
from fire_ops.readers.tables.clocks import parse_clock
from fire_ops.readers.tables.columns import Table, read_tables
from fire_ops.readers.tables.dates import parse_moment
from fire_ops.readers.tables.points import join_places, read_point_tables
from fire_ops.readers.tables.units import AREAS, DURATIONS, LENGTHS, Unit, headers_with_units, stated_units
from fire_ops.schema.table_format import TableFormat

LENGTH_HEADERS = "length line_length overhead_length circuit_length shape_length 长度 线路长度"
LENGTH_UNITS = "km kilometres kilometers 公里 千米 miles mi m metres meters 米 ft feet"
DURATION_HEADERS = "duration outage_duration psps_duration duración 时长 停电时长"
DURATION_UNITS = "hours h hrs horas 小时 minutes min mins 分钟 days seconds"
START_HEADERS = """start from begin start_date_time outage_start psps_start de_energized de_energization_date inicio
    开始日期 停电日期 start_time 开始时间 停电时间"""
END_HEADERS = """end_date end_date_time to until stop finish outage_end psps_end restored restoration_date
    restoration_date_time restore_date re_energized fecha_fin fin 结束日期 复电日期"""
HEADERS = {
    "area": [
        "area_ha",
        "hectares",
        "size_ha",
        "burned_area",
        "burnt_area",
        "superficie",
        "surface",
        "fläche",
        "area_acres",
        "acres",
        "acres_burned",
        "acreage",
        "area_km2",
        "area_m2",
        "过火面积",
        "面积",
    ],
    "km": [
        *headers_with_units(f"overhead line circuit {LENGTH_HEADERS}", LENGTH_UNITS),
        *LENGTH_HEADERS.split(),
    ],
    "line": ["circuit_name", "feeder"],
    "voltage": ["voltage_v"],
}
SHUTOFF_HEADERS = {
    "line": HEADERS["line"],
    "date": START_HEADERS.split(),
    "end": END_HEADERS.split(),
    "end_time": ["restoration_time", "restore_time", "hora_fin", "结束时间", "复电时间"],
    "hours": [
        *headers_with_units(f"psps outage {DURATION_HEADERS}", DURATION_UNITS),
        *DURATION_HEADERS.split(),
    ],
}
HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
LONGEST_SHUTOFF_H = 366 * 24


def read_line_fires(path: Path, settings: Records, utc_offset_hours: float) -> pd.DataFrame:
    """`date`, `longitude`, `latitude`, `cause` and `voltage_kv` of the rows that count."""
    parts = [
        table.accept(_chosen(table, settings, utc_offset_hours) | {"voltage_kv": read_voltages_kv(table)})
        for table in read_point_tables(path, settings, ["date"], ["time", "cause", "voltage"], HEADERS)
    ]
    return join_places(parts, ["date"])


def read_fire_sizes(path: Path, settings: FireSizeSettings, utc_offset_hours: float) -> pd.DataFrame:
    """`date`, `longitude`, `latitude`, `cause` and `area_ha` of the rows that count. An area may be missing."""
    parts = []
    for table in read_point_tables(path, settings, ["date"], ["time", "cause", "area"], HEADERS):
        area_ha = _hectares_per_unit(table, settings) * table.number("area", low=0, gaps=True)
        parts.append(table.accept(_chosen(table, settings, utc_offset_hours) | {"area_ha": area_ha}))
    return join_places(parts, ["date"])


def read_kilometres(path: Path, format: TableFormat) -> pd.DataFrame:
    """`longitude`, `latitude`, `km`, `circuit` and `voltage_kv` of the line at each place."""
    parts = []
    for table in read_point_tables(path, format, ["km"], ["line", "voltage"], HEADERS):
        own = {"km": _measured(table, "km", LENGTHS), "circuit": table.text("line")}
        parts.append(table.accept(table.coordinates() | own | {"voltage_kv": read_voltages_kv(table)}))
    return join_places(parts, ["circuit"])


def read_shutoffs(path: Path, format: TableFormat, utc_offset_hours: float) -> pd.DataFrame:
    """`date`, `circuit` and `hours`: a row for each local day that a shutoff touches."""
    roles = Roles(format, ["date", "line"], ["time", "end", "end_time", "hours"], SHUTOFF_HEADERS)
    parts = [_shutoffs(table, utc_offset_hours) for table in read_tables(path, roles)]
    return _by_day(pd.concat(parts, ignore_index=True))


def _shutoffs(table: Table, utc_offset_hours: float) -> pd.DataFrame:
    """Each lasts from `from_h` to `to_h` after the midnight of its `date`, and is off for a `share` of that."""
    start, hours = table.times("date", utc_offset_hours), _measured(table, "hours", DURATIONS)
    end_h = (_ends(table, start, utc_offset_hours) - start["date"]) / HOUR
    from_h = ((start["local_time"] - start["date"]) / HOUR).where(end_h.notna() | hours.notna()).fillna(0)
    to_h = end_h.fillna(from_h + hours).fillna(24)
    table.reject((to_h < from_h) | (to_h <= 0) & end_h.notna(), "it ends before it starts")
    table.reject(to_h > LONGEST_SHUTOFF_H, "it lasts more than a year")
    share = (hours / (to_h - from_h)).clip(upper=1).fillna(1)
    own = {"circuit": table.text("line"), "from_h": from_h, "to_h": to_h, "share": share}
    return table.accept({"date": start["date"], **own})


def _ends(table: Table, start: pd.DataFrame, utc_offset_hours: float) -> pd.Series:
    """An end without a time includes its day, and one without a date is the next such time after the start."""
    role, clock = ("end", "end_time") if "end" in table.columns else ("end_time", "")
    texts = table.text(role).dropna().unique()
    if any(parse_moment(text, order) for text in texts for order in ("day-first", "month-first")):
        end = table.times(role, utc_offset_hours, clock)
        return end["local_time"].fillna(end["date"] + DAY)
    clocks = table.parse(role, parse_clock, "a date or a time of day")
    end = table.times("date", utc_offset_hours, role)["local_time"].where(clocks.notna())
    return end.mask(end < start["local_time"], end + DAY)


def _by_day(shutoffs: pd.DataFrame) -> pd.DataFrame:
    days = shutoffs.loc[shutoffs.index.repeat(np.ceil(shutoffs["to_h"] / 24).astype(int))]
    later = days.groupby(level=0).cumcount()
    hours = (days["to_h"] - 24 * later).clip(upper=24) - (days["from_h"] - 24 * later).clip(lower=0)
    own = {"date": days["date"] + later * DAY, "circuit": days["circuit"], "hours": hours * days["share"]}
    return pd.DataFrame(own).reset_index(drop=True)


def _measured(table: Table, role: str, units: Mapping[str, Unit]) -> pd.Series:
    """A column in km or hours, as its role is named. One that the user chose is so unless its header says otherwise."""
    header = table.columns.get(role, role)
    stated = stated_units(header, units)
    if len(stated) > 1 or not (stated or role in table.format.columns):
        raise MissingColumnsError(
            f"{table.path}: the unit of {header!r} is {' or '.join(sorted(stated)) or 'not stated'}: "
            f"put the true one of {', '.join(units)} in that header",
            list(table.others(*table.columns)),
        )
    return table.number(role, low=0) * (units[stated.pop()].size if stated else 1)


def _chosen(table: Table, settings: Records, utc_offset_hours: float) -> dict[str, pd.Series]:
    """Parse what all records have. A row that does not count is skipped, whatever else is wrong with it."""
    if settings.causes:
        if "cause" not in table.columns:
            raise FireOpsError(f'{table.path}: found no cause column: set columns = {{ cause = "COLUMN" }}')
        table.skip(~has_cause(table.text("cause"), settings.causes))
    written = {numerals.plain(name): texts for name, texts in table.others(*table.columns).items()}
    for name, condition in settings.where.items():
        if (texts := written.get(numerals.plain(name))) is None:
            raise FireOpsError(f"{table.path}: has no column {name!r}: correct `where` in the region file")
        table.skip(_fails(table, name, texts, condition))
    return {"date": table.date("date", utc_offset_hours), **table.coordinates(), "cause": table.text("cause")}


def _fails(table: Table, name: str, texts: pd.Series, condition: Condition) -> pd.Series:
    fails = texts.isna()
    if condition.one_of:
        fails |= ~has_cause(texts, condition.one_of)
    if condition.at_least is not None or condition.below is not None:
        distinct: Sequence[str] = texts.dropna().unique().tolist()
        decimal = table.format.decimal or (
            "comma" if numerals.decimal_marks(distinct) == {"comma"} else "point"
        )
        numbers = texts.map({text: numerals.parse_number(text, decimal) for text in distinct}).astype(float)
        table.reject(numbers.isna() & ~fails, f"{name} is not a number")
        fails |= numbers < condition.at_least if condition.at_least is not None else False
        fails |= numbers >= condition.below if condition.below is not None else False
    return fails


def _hectares_per_unit(table: Table, settings: FireSizeSettings) -> float:
    if not (header := table.columns.get("area")):
        raise FireOpsError(f'{table.path}: found no area column: set columns = {{ area = "COLUMN" }}')
    units = stated_units(header, AREAS) | ({settings.area_unit} if settings.area_unit else set())
    if len(units) != 1:
        raise FireOpsError(
            f"{table.path}: the unit of {header!r} is {' or '.join(sorted(units)) or 'not stated'}: "
            f"set fire_sizes.area_unit to the true one of {', '.join(AREAS)}"
        )
    return AREAS[units.pop()].size


def require_one_cause(records: pd.DataFrame, path: Path) -> None:
    """Refuse a list of fires of all kinds, where only those of lines are wanted."""
    if (
        records["cause"].notna().any()
        and not has_cause(records["cause"].dropna(), records["cause"].dropna()[:1]).all()
    ):
        raise FireOpsError(
            f"{path}: has fires of several causes ({count_causes(records['cause'])}): name those that lines "
            "started in line_fires.causes, or set causes = [] if lines started them all"
        )


def lists_towers(header: Sequence[str], format: TableFormat) -> bool:
    """Whether a table without kilometres is a list of towers."""
    return "km" not in format.columns and Roles(format, ["tower"]).satisfied_by(header)
