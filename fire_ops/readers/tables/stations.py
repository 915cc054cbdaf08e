"""Weather stations, their daily series, and lightning-fire records that may bring their own weather."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers.roles import Roles
from fire_ops.readers.tables.causes import count_causes, has_cause, usual_spellings
from fire_ops.readers.tables.columns import Table, read_tables
from fire_ops.readers.tables.points import join_places, read_point_tables
from fire_ops.schema.table_format import DEFAULT_FORMAT, TableFormat
from fire_ops.schema.variables import VARIABLES

log = logging.getLogger(__name__)

ALIASES = {
    "station": ["station_id", "station_code", "indicativo", "站号", "区站号", "id"],
    "sector": ["administrative_sector"],
    "temperature_mean_c": ["tmean_c", "tmean", "tavg", "tmed", "平均气温"],
    "temperature_max_c": ["tmax_c", "tmax", "最高气温"],
    "temperature_min_c": ["tmin_c", "tmin", "最低气温"],
    "rain_mm": ["precip_mm", "precip", "precipitation", "prcp", "prec", "rain", "降水量"],
    **{f"temperature_prev{days}d_c": [f"tmean_prev{days}d_c"] for days in (10, 30)},
    **{f"rain_prev{days}d_mm": [f"precip_prev{days}d_mm"] for days in (1, 3, 10, 30)},
    "kbdi_mm": [],
}
OWN_WEATHER = [role for role in ALIASES if role.endswith(("_c", "_mm"))]
STATION_WEATHER = ["temperature_max_c", "temperature_min_c", "rain_mm"]
HIGHEST_RAIN_TOTAL_MM = 10_000


def read_stations(path: Path, format: TableFormat = DEFAULT_FORMAT) -> pd.DataFrame:
    """`station` (text), `longitude` and `latitude`."""
    tables = read_point_tables(path, format, required=["station"], aliases=ALIASES)
    parts = [table.accept({"station": table.text("station"), **table.coordinates()}) for table in tables]
    stations = join_places(parts, ["station"]).drop_duplicates()
    _require_unique(stations, ["station"], path)
    return stations


def read_station_weather(
    path: Path, stations: pd.DataFrame, format: TableFormat = DEFAULT_FORMAT
) -> pd.DataFrame:
    """`station`, `date`, temperatures and rain, with NaN for gaps. A missing mean is the extremes' middle."""
    roles = [*STATION_WEATHER, "temperature_mean_c"]
    parts = []
    for table in read_tables(Path(path), Roles(format, ["station", "date"], roles, ALIASES)):
        if missing := [role for role in STATION_WEATHER if role not in table.columns]:
            raise FireOpsError(
                f"{table.path}: found no column for {', '.join(missing)}: add it, or give it that name"
            )
        columns = {"station": table.text("station"), "date": table.date()}
        parts.append(table.accept(columns | _weather(table, roles)))
    days = pd.concat(parts, ignore_index=True).drop_duplicates()
    _require_unique(days, ["station", "date"], path)

    listed = days["station"].isin(stations["station"])
    if not listed.any():
        raise FireOpsError(
            f"{path}: has no day of any station in the stations file: use the same codes in both"
        )
    if not listed.all():
        log.warning(
            "%s: left out stations of unknown place: %s", path, ", ".join(days["station"][~listed].unique())
        )
    middle_c = (days["temperature_max_c"] + days["temperature_min_c"]) / 2
    return days.assign(temperature_mean_c=days["temperature_mean_c"].fillna(middle_c))[listed]


def read_lightning_records(
    path: Path,
    format: TableFormat = DEFAULT_FORMAT,
    utc_offset_hours: float = 0.0,
    *,
    own_weather: bool = False,
) -> pd.DataFrame:
    """`date`, `longitude`, `latitude`, any `cause` and `sector`, and on request the weather columns."""
    roles = ["time", "cause", "sector", *(OWN_WEATHER if own_weather else [])]
    parts = []
    for table in read_point_tables(path, format, required=["date"], optional=roles, aliases=ALIASES):
        columns = {"date": table.date("date", utc_offset_hours), **table.coordinates()}
        columns |= {role: table.text(role) for role in ("cause", "sector") if role in table.columns}
        if "sector" in columns:
            table.reject(columns["sector"].isna(), "no sector")
        weather = _weather(table, [role for role in OWN_WEATHER if role in table.columns])
        parts.append(table.accept(columns | weather))
    return join_places(parts, ["date"])


def lightning_only(records: pd.DataFrame, causes: Sequence[str], path: Path) -> pd.DataFrame:
    """The records with one of `causes`, or all of them if none is named and they share their cause."""
    if causes and "cause" not in records:
        raise FireOpsError(
            f'{path}: found no cause column: set columns = {{ cause = "COLUMN" }} in [lightning]'
        )
    if "cause" not in records or records.empty:
        return records
    spellings = usual_spellings(records["cause"])
    found = ", ".join(spellings.value_counts().index[:12])
    if not causes and spellings.nunique() > 1:
        raise FireOpsError(
            f"{path}: has fires of several causes ({found}): keep only those caused by lightning, or name "
            "them in the region file's lightning.causes"
        )
    chosen = has_cause(records["cause"], causes)
    if causes and not chosen.any():
        raise FireOpsError(
            f"{path}: no fire has the cause {' or '.join(causes)}: choose lightning.causes from {found}"
        )
    if causes and not chosen.all():
        log.info("%s: left out the fires of other causes (%s)", path, count_causes(records["cause"][~chosen]))
    return records[chosen] if causes else records


def _weather(table: Table, roles: list[str]) -> dict[str, pd.Series]:
    """Sentinels such as -9999 are gaps. Other impossible values, such as degrees Fahrenheit, reject their row."""

    def limits(role: str) -> tuple[float, float]:
        if role.startswith("rain_prev"):
            return 0, HIGHEST_RAIN_TOTAL_MM
        like = VARIABLES.get(role) or VARIABLES["cems_kbdi_mm" if role == "kbdi_mm" else "temperature_mean_c"]
        return like.lowest, like.highest

    return {role: table.number(role, *limits(role), gaps=True) for role in roles}


def _require_unique(rows: pd.DataFrame, key: list[str], path: Path) -> None:
    if len(repeated := rows[rows.duplicated(key)]):
        which = ", ".join(repeated[key].head(1).astype(str).iloc[0])
        raise FireOpsError(f"{path}: {which} appears twice with different values: keep one of the rows")
