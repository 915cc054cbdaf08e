"""The tables from which the models of line fires learn: records, kilometres by place, and shutoffs."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fire_ops.config.line_fires import Condition, FireSizeSettings, Records
from fire_ops.errors import FireOpsError
from fire_ops.readers import numerals
from fire_ops.readers.lines.voltages import read_voltages_kv
from fire_ops.readers.roles import Roles
from fire_ops.readers.tables.causes import count_causes, has_cause
from fire_ops.readers.tables.columns import Table, read_tables
from fire_ops.readers.tables.points import join_places, read_point_tables
from fire_ops.schema.table_format import TableFormat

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
    "km": ["length_km", "overhead_km", "line_km", "kilometres", "kilometers", "公里"],
    "line": ["circuit_name", "feeder"],
    "hours": ["duration_h", "psps_hours", "outage_hours", "horas", "小时"],
    "voltage": ["voltage_v"],
}
AREA_UNITS = {
    "ha": (1.0, r"(?<![a-z])ha(?![a-z])|hect|公顷|hm2"),
    "acre": (0.40468564, r"acre|(?<![a-z])ac(?![a-z])|英亩"),
    "km2": (100.0, r"km2|sq.?km|平方公里|平方千米"),
    "m2": (1e-4, r"(?<![a-z])m2|sq.?m(?![a-z])|平方米"),
    "mu": (1 / 15, r"(?<![a-z])mu(?![a-z])|(?<!英)亩"),
}
"""The hectares in each, and how a header states it."""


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
        own = {"km": table.number("km", low=0), "circuit": table.text("line")}
        parts.append(table.accept(table.coordinates() | own | {"voltage_kv": read_voltages_kv(table)}))
    return join_places(parts, ["circuit"])


def read_shutoffs(path: Path, format: TableFormat, utc_offset_hours: float) -> pd.DataFrame:
    """`date`, `circuit` and `hours`, which are missing for a whole day."""
    parts = []
    for table in read_tables(path, Roles(format, ["date", "line"], ["hours"], HEADERS)):
        own = {"circuit": table.text("line"), "hours": table.number("hours", low=0)}
        parts.append(table.accept({"date": table.date("date", utc_offset_hours), **own}))
    return pd.concat(parts, ignore_index=True)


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
    text = numerals.ascii_forms(header).lower().replace("²", "2")
    stated = {unit for unit, (_, pattern) in AREA_UNITS.items() if re.search(pattern, text)}
    units = stated | ({settings.area_unit} if settings.area_unit else set())
    if len(units) != 1:
        raise FireOpsError(
            f"{table.path}: the unit of {header!r} is {' or '.join(sorted(units)) or 'not stated'}: "
            f"set fire_sizes.area_unit to the true one of {', '.join(AREA_UNITS)}"
        )
    return AREA_UNITS[units.pop()][0]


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
