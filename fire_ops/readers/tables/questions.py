"""A table of places and times to ask about. Every row stays, also one that cannot be read."""

import logging
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from pathlib import Path

import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers.roles import COORDINATES, MissingColumnsError, Roles
from fire_ops.readers.tables import dates
from fire_ops.readers.tables.columns import DETAILED_ROWS, Table
from fire_ops.readers.tables.files import cell_text, read_sheets
from fire_ops.readers.tables.sheets import choose_sheets, tidy
from fire_ops.schema.table_format import TableFormat

log = logging.getLogger(__name__)


def read_questions(
    path: Path, format: TableFormat, utc_offset_hours: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A file's rows as they are written, and the `local_time`, `date`, `longitude` and `latitude` of each."""
    sheet, *others = choose_sheets(read_sheets(path, _roles(format)), path, _roles(format), every_sheet=False)
    if others:
        raise FireOpsError(f"{path} holds several tables of points: ask about one at a time")
    header, rows = sheet.header.names, sheet.rows()
    rows = rows[(rows != "").any(axis=1)[::-1].cummax()[::-1]]  # the table ends with its last filled row
    cells = sheet.data_among(rows)
    table = Table(
        sheet.path, header, cells.iloc[:, : len(header)], _roles(format), sheet=sheet.name, title=sheet.title
    )
    table.reject((cells.iloc[:, len(header) :] != "").any(axis=1), "more values than the header has names")
    names = [*header, *[""] * (cells.shape[1] - len(header))]
    return rows.set_axis(names, axis=1), _parsed(table, header, cells.index, utc_offset_hours).reindex(
        rows.index
    )


def questions_of(points: pd.DataFrame, format: TableFormat, utc_offset_hours: float) -> pd.DataFrame:
    """What `read_questions` finds in each row, for a table in memory."""
    header = list(map(str, points))
    cells = points.reset_index(drop=True).astype(object).map(cell_text).astype("str").apply(tidy)
    return _parsed(
        Table(Path("points"), header, cells, _roles(format)), header, cells.index, utc_offset_hours
    )


def _roles(format: TableFormat) -> Roles:
    return Roles(format, COORDINATES, ["time", "date"])


def _parsed(table: Table, header: Sequence[str], rows: pd.Index, utc_offset_hours: float) -> pd.DataFrame:
    if not {"time", "date"} & table.columns.keys():
        raise MissingColumnsError(Roles(table.format, ["time"]).describe_missing(header, table.path))
    sound = table.sound_rows(
        {"row": rows, "local_time": _local_times(table, utc_offset_hours), **table.coordinates()}
    )
    questions = sound.dropna().set_index("row").reindex(rows)
    if len(unread := rows[questions["local_time"].isna()]):
        listed = ", ".join(map(str, unread[:DETAILED_ROWS])) + ", …" * (len(unread) > DETAILED_ROWS)
        log.warning(
            "%s: %d rows have no readable time or place, and stay empty: %s", table.path, len(unread), listed
        )
    return questions.assign(date=pd.to_datetime(questions["local_time"]).dt.normalize())


def _local_times(table: Table, utc_offset_hours: float) -> pd.Series:
    """A date means its start. An instant is taken at its word, even at midnight, which in records means a date."""
    role = "time" if "time" in table.columns else "date"
    texts = table.text(role)
    distinct = texts.dropna().unique().tolist()
    order = table.format.date_order or dates.find_date_order(distinct, table.path)
    moments = {text: dates.parse_moment(text, order) for text in distinct}
    if role == "time" and "date" in table.columns and not any(moments.values()):  # it holds times of day
        times = table.times("date", utc_offset_hours)
        return times["local_time"].fillna(times["date"])
    local = timedelta(hours=utc_offset_hours)

    def local_time(moment: dates.Moment, stated_s: float) -> datetime:
        midnight = datetime.combine(moment.day, time())
        if not (clock := moment.clock):
            return midnight
        zone = timedelta(seconds=stated_s) if clock.utc_offset is None else clock.utc_offset
        return midnight + clock.since_midnight - zone + local

    found = pd.Series(None, texts.index, object)
    offsets_s = table.utc_offsets_s(role).fillna(local.total_seconds())
    for stated_s in offsets_s.unique():
        known = {text: local_time(moment, stated_s) for text, moment in moments.items() if moment}
        found = found.mask(offsets_s == stated_s, texts.map(known))
    return pd.to_datetime(found)
