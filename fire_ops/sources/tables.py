"""The one reader of users' tables: find columns by role, parse them, and account for every row."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyproj import Transformer

from fire_ops.errors import FireOpsError
from fire_ops.sources import dates, numerals
from fire_ops.sources.coordinates import WGS84, parse_crs, parse_degrees, require_plausible
from fire_ops.sources.roles import COORDINATES, Roles
from fire_ops.sources.table_files import read_cells
from fire_ops.table_format import TableFormat, option

log = logging.getLogger(__name__)

MAX_REJECTED_SHARE = 0.05
TOLERATED_ROWS = 2  # a row of units and a row of totals should not sink a short file
DETAILED_ROWS = 20
NO_VALUE = ["", "-", "--", "na", "n/a", "#n/a", "nan", "null", "<null>"]


def read_table(
    path: Path,
    format: TableFormat,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> "Table":
    """Read a CSV file (also gzipped) or a workbook that has a column for each required role.

    A role is played by the column that the format maps to it, or else by one with the role's own name, a
    usual header or one of the aliases. For example:

        table = read_table(path, format, required=["station", "date"], optional=["rain_mm"])
        days = table.accept({"date": table.date(), "rain_mm": table.number("rain_mm", low=0)})
    """
    path, roles = Path(path), Roles(format, required, optional, aliases)
    header, cells = read_cells(path, roles)
    named, beyond = cells.iloc[:, : len(header)], cells.iloc[:, len(header) :]
    # Files that were joined end to end repeat their header.
    is_data = (cells != "").any(axis=1) & (named != header).any(axis=1)
    table = Table(path, header, named[is_data], roles)
    # An unquoted separator has shifted such a row's values.
    table.reject((beyond[is_data] != "").any(axis=1), "more values than the header has names")
    return table


class Table:
    """A table's cells as text. Parsers return a value for every row and note the rows to reject.

    A row is rejected for an unreadable value, or for none in a required role. `accept` then drops and
    reports those rows.
    """

    def __init__(self, path: Path, header: Sequence[str], cells: pd.DataFrame, roles: Roles) -> None:
        self.path = path
        self.format = roles.format
        self._header = header
        self._cells = cells
        self._required = roles.required
        self._positions = roles.locate(header, path)
        self._reasons: dict[int, str] = {}
        self.columns = {role: header[position] for role, position in self._positions.items()}
        """The header of each role that the file has."""
        if self.columns:
            log.info("%s: %s", path, ", ".join(f"{role} = {name!r}" for role, name in self.columns.items()))

    def text(self, role: str) -> pd.Series:
        """A column's text, missing where a cell is empty or the file has no such column."""
        # Programs that hold codes as floats write cause 1 as 1.0.
        return self._written(role).str.replace(r"^(\d+)\.0$", r"\1", regex=True)

    def parse(self, role: str, parser: Callable[[str], Any], expected: str) -> pd.Series:
        """Apply a parser, which returns None or NaN where it fails, once to each distinct value."""
        texts = self._written(role)
        codes, distinct = texts.factorize()
        parsed = pd.Series([*map(parser, distinct.tolist()), None], dtype=object)  # code -1 is the None
        values = parsed.take(codes).set_axis(texts.index)
        self.reject(values.isna() & texts.notna(), f"is not {expected}", role)
        return values

    def number(self, role: str, low: float = -np.inf, high: float = np.inf) -> pd.Series:
        decimal = self.format.decimal or self._decimal_mark(role)
        values = self.parse(role, lambda text: numerals.parse_number(text, decimal), "a number").astype(float)
        self.reject((values < low) | (values > high), f"is outside {low:g} to {high:g}", role)
        return values

    def date(self, role: str = "date", utc_offset_hours: float = 0.0) -> pd.Series:
        """Midnight of the local day. Only a time that states its zone can move a date to another day."""
        texts, times = self._written(role), self._written("time").fillna("")
        order = self.format.date_order or dates.find_date_order(texts.dropna().unique(), self.path)
        moments = self.parse(role, lambda text: dates.parse_moment(text, order), "a date")
        header_offset = dates.stated_offset(f"{self.columns.get(role)}, {self.columns.get('time')}")
        codes, _ = (texts.fillna("") + "|" + times).factorize()
        first_rows = np.unique(codes, return_index=True)[1]
        days = [
            dates.local_day(moment, dates.parse_clock(clock), header_offset, utc_offset_hours)
            if moment
            else None
            for moment, clock in zip(moments.iloc[first_rows], times.iloc[first_rows], strict=True)
        ]
        return pd.Series(np.array(days, dtype="datetime64[ns]")[codes], index=moments.index)

    def coordinates(self) -> dict[str, pd.Series]:
        """WGS84 `longitude` and `latitude`, from the roles of those names."""
        crs = parse_crs(self.format.crs or WGS84, self.path)
        x, y = map(self._degrees if crs.is_geographic else self.number, COORDINATES)
        if (known := x.notna() & y.notna() & ((x != 0) | (y != 0))).any():
            require_plausible(x[known].median(), y[known].median(), crs, self.path)
        transform = Transformer.from_crs(crs, WGS84, always_xy=True).transform
        longitude, latitude = (pd.Series(axis, x.index, float) for axis in transform(x.tolist(), y.tolist()))
        return self._on_earth(longitude.where(known, 0), latitude.where(known, 0))

    def others(self, *roles: str) -> dict[str, pd.Series]:
        """The named columns that play no role, and those of the given roles, as text."""
        used = {position for role, position in self._positions.items() if role not in roles}
        columns: dict[str, pd.Series] = {}
        for position, name in enumerate(self._header):
            if name and position not in used:
                while name in columns or name in {*self._positions, *COORDINATES} - set(roles):
                    name += "_"
                columns[name] = _without_blanks(self._cells.iloc[:, position])
        return columns

    def reject(self, rows: pd.Series, reason: str, role: str | None = None) -> None:
        """Mark the rows where a mask is true. A role puts its header and value before the reason."""
        numbers = rows.index[rows]
        if role is None or numbers.empty:
            reasons = [reason] * len(numbers)
        else:
            values = self._cells.iloc[:, self._positions[role]].loc[numbers]
            reasons = [f"{self.columns[role]} {value[:40]!r} {reason}" for value in values]
        self._reasons = dict(zip(numbers, reasons, strict=True)) | self._reasons

    def accept(self, columns: Mapping[str, Any], *, strict: bool = False) -> pd.DataFrame:
        """The parsed columns without the rejected rows, which are logged. Too many refuse the file."""
        count, total = len(self._reasons), len(self._cells)
        rows = sorted(self._reasons)
        details = [f"row {row}: {self._reasons[row]}" for row in rows[:DETAILED_ROWS]]
        summary = f"{self.path}: {count:,} of {total:,} rows"
        if count and (strict or count > max(MAX_REJECTED_SHARE * total, min(TOLERATED_ROWS, total / 3))):
            fix = "download the file again" if strict else "mend or remove them"
            raise FireOpsError(f"{summary} cannot be used ({'; '.join(details[:3])}): {fix}")
        if count > DETAILED_ROWS:
            details.append(f"also rows {', '.join(map(str, rows[DETAILED_ROWS:]))}")
        if count:
            log.warning("%s rejected: %s", summary, "; ".join(details))
        return pd.DataFrame(columns, index=self._cells.index).drop(index=rows).reset_index(drop=True)

    def _written(self, role: str) -> pd.Series:
        if role not in self._positions:
            return pd.Series(index=self._cells.index, dtype="str")
        texts = _without_blanks(self._cells.iloc[:, self._positions[role]])
        if role in self._required:
            self.reject(texts.isna(), f"no {role}")
        return texts

    def _on_earth(self, longitude: pd.Series, latitude: pd.Series) -> dict[str, pd.Series]:
        self.reject((longitude == 0) & (latitude == 0), "the position 0, 0 stands for an unknown place")
        self.reject(~longitude.between(-180, 360), "the longitude is out of range")
        self.reject(~latitude.between(-90, 90), "the latitude is out of range")
        return {"longitude": longitude.where(longitude <= 180, longitude - 360), "latitude": latitude}

    def _degrees(self, role: str) -> pd.Series:
        side, letters = ("west", "E or W") if role == "longitude" else ("south", "N or S")
        unsigned = side in self.format.unsigned
        expected = f"a {role} in degrees, with a sign or {letters}"
        return self.parse(role, lambda text: parse_degrees(text, role, unsigned), expected).astype(float)

    def _decimal_mark(self, role: str) -> str:
        texts = self._written(role).dropna().unique().tolist()
        marks = numerals.decimal_marks(texts) or numerals.decimal_marks(self._cells.head(200).to_numpy().flat)
        if len(marks) != 1 and (doubtful := next(filter(numerals.has_doubtful_comma, texts), None)):
            raise FireOpsError(
                f"{self.path}: the comma in {self.columns[role]} {doubtful!r} could mark decimals or "
                f"thousands: set {option('decimal', 'comma')}, or point"
            )
        return "comma" if marks == {"comma"} else "point"


def _without_blanks(texts: pd.Series) -> pd.Series:
    return texts.mask(texts.str.lower().isin(NO_VALUE))
