"""The one reader of users' tables: find columns by role, parse them, and account for every row."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers import numerals
from fire_ops.readers.coordinates import (
    WGS84,
    disproves,
    parse_crs,
    parse_degrees,
    spell_out,
    stated_notation,
    states_hemisphere,
)
from fire_ops.readers.datums import DATUM_HEADER, in_china, named_datum, shifted_datum, unshift
from fire_ops.readers.parts import join_parts
from fire_ops.readers.roles import BARE_DATE_HEADERS, COORDINATES, Roles
from fire_ops.readers.tables import dates, remarks
from fire_ops.readers.tables.clocks import ZONE_HEADER, parse_clock, parse_offset, stated_offset
from fire_ops.readers.tables.files import read_sheets
from fire_ops.readers.tables.grid_axes import orient
from fire_ops.readers.tables.grid_zones import GRID_ZONE_HEADER, to_wgs84
from fire_ops.readers.tables.local_times import local_times
from fire_ops.readers.tables.sheets import Sheet, choose_sheets, label
from fire_ops.schema.table_format import option

log = logging.getLogger(__name__)

MAX_REJECTED_SHARE = 0.05
TOLERATED_ROWS = 2  # a row of units and a row of totals should not sink a short file
DETAILED_ROWS = 20
NO_VALUE = ["", "-", "--", "na", "n/a", "#n/a", "nan", "null", "<null>", "/", "—", "——"]


def read_tables(path: Path, roles: Roles, *, every_sheet: bool = False) -> list["Table"]:
    """Every table in a file or an archive that has a column for each required role.

    Several such sheets in a workbook need the user's choice, unless `every_sheet` is set. For example:

        for table in read_tables(path, Roles(format, required=["date"], optional=["rain_mm"])):
            days = table.accept({"date": table.date(), "rain_mm": table.number("rain_mm", low=0)})
    """
    sheets = choose_sheets(read_sheets(path, roles), path, roles, every_sheet)
    return [_table(sheet, roles) for sheet in sheets]


def _table(sheet: Sheet, roles: Roles) -> "Table":
    header = sheet.header.names
    cells = sheet.cells()
    table = Table(
        sheet.path, header, cells.iloc[:, : len(header)], roles, sheet=sheet.name, title=sheet.title
    )
    # An unquoted separator has shifted such a row's values.
    table.reject((cells.iloc[:, len(header) :] != "").any(axis=1), "more values than the header has names")
    return table


class Table:
    """A table's cells as text. Parsers return a value for every row and note the rows to reject.

    A row is rejected for an unreadable value, or for none in a required role. `accept` then drops and
    reports those rows.
    """

    def __init__(
        self,
        path: Path,
        header: Sequence[str],
        cells: pd.DataFrame,
        roles: Roles,
        *,
        sheet: str | None = None,
        title: str = "",
    ) -> None:
        self.path = path
        self.sheet = sheet
        """Its name in a workbook."""
        self.title = title
        """The text above its header."""
        self.format = roles.format
        self._header = header
        self._cells = cells
        self._required = roles.required
        self._positions = roles.locate(header, path)
        if "date" in roles.required and "date" not in roles.format.columns:
            self._prefer_ignition_date()
        self._parts = {
            role: roles.parts(header, role, position) for role, position in self._positions.items()
        }
        self._used = {
            *self._positions.values(),
            *(i for parts in self._parts.values() for i in parts.values()),
        }
        self._texts: dict[str, pd.Series] = {}
        self._skipped: set[int] = set()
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
        values = _map_distinct(texts, parser)
        self.reject(values.isna() & texts.notna(), f"is not {expected}", role)
        return values

    def number(
        self, role: str, low: float = -np.inf, high: float = np.inf, *, gaps: bool = False
    ) -> pd.Series:
        """A column's numbers. With `gaps`, a sentinel such as -9999 is a missing value and rejects no row."""
        decimal = self.format.decimal or self._decimal_mark(role)
        values = self.parse(role, lambda text: numerals.parse_number(text, decimal), "a number").astype(float)
        if gaps:
            values = values.mask(values.isin(list(filter(numerals.is_sentinel, values.unique()))))
        self.reject((values < low) | (values > high), f"is outside {low:g} to {high:g}", role)
        return values

    def date(self, role: str = "date", utc_offset_hours: float = 0.0) -> pd.Series:
        """Midnight of the local day. Only a time that states its zone can move a date to another day."""
        return self.times(role, utc_offset_hours)["date"]

    def times(self, role: str = "date", utc_offset_hours: float = 0.0, clock: str = "time") -> pd.DataFrame:
        """`date` as above, and `local_time` for the rows that give a time of day, here or in the role `clock`."""
        texts = self._written(role)
        order = self.format.date_order or dates.find_date_order(texts.dropna().unique().tolist(), self.path)
        moments = self.parse(role, lambda text: dates.parse_moment(text, order), "a date")
        zones_s = self.utc_offsets_s(role, clock)
        clocks = self._written(clock)
        codes = texts.factorize()[0] * (len(clocks) + 1) + clocks.factorize()[0]
        codes = codes * (zones_s.nunique() + 1) + zones_s.factorize()[0]
        _, first, pairs = np.unique(codes, return_index=True, return_inverse=True)
        distinct = moments.iloc[first], _map_distinct(clocks.iloc[first], parse_clock)
        times = local_times(*distinct, zones_s.to_numpy()[first], utc_offset_hours)
        return times.iloc[pairs].set_axis(moments.index)

    def utc_offsets_s(self, *roles: str) -> pd.Series:
        """Each row's offset as a column of time zones or else the roles' headers state it, or NaN."""
        stated = stated_offset(", ".join(self.columns.get(role, "") for role in roles))
        offsets_s = pd.Series(np.nan if stated is None else stated.total_seconds(), self._cells.index)
        for position in remarks.headed(self._header, ZONE_HEADER):
            texts = self._column(position)
            own_s = pd.to_timedelta(_map_distinct(texts, parse_offset)).dt.total_seconds()
            self.reject(own_s.isna() & texts.str.contains(r"\d"), "the time zone is no offset such as +08:00")
            offsets_s = own_s.fillna(offsets_s)
        return offsets_s

    def coordinates(self) -> dict[str, pd.Series]:
        """WGS84 `longitude` and `latitude`, from the roles of those names."""
        crs = parse_crs(self.format.crs or WGS84, self.path)
        x, y = map(self._degrees if crs.is_geographic else self._metres, COORDINATES)
        known = x.notna() & y.notna() & ((x != 0) | (y != 0))
        if crs.is_geographic:
            self._require_no_loose_minutes(x[known], y[known])
        if known.any():
            x, y = orient(x.where(known), y.where(known), crs, self.path)
        lon_lat = np.column_stack([x, y])
        if self.format.crs:
            zones = {
                self._header[i]: self._column(i)[known]
                for i in remarks.headed(self._header, GRID_ZONE_HEADER)
            }
            lon_lat = to_wgs84(x, y, crs, zones, self.path)
        if crs.is_geographic:
            datums = self._datums(known, in_china(lon_lat))
            for datum in filter(shifted_datum, datums.dropna().unique()):
                log.info("%s: converted positions from %s to WGS84", self.path, datum)
                lon_lat[datums == datum] = unshift(lon_lat[datums == datum], datum)
        longitude, latitude = (pd.Series(axis, x.index, float).where(known, 0) for axis in lon_lat.T)
        return self._on_earth(longitude, latitude)

    def others(self, *roles: str) -> dict[str, pd.Series]:
        """The named columns that play no role, and those of the given roles, as text."""
        used = self._used - {self._positions.get(role) for role in roles}
        columns: dict[str, pd.Series] = {}
        for position, name in enumerate(self._header):
            if name and position not in used:
                while name in columns or name in {*self._positions, *COORDINATES} - set(roles):
                    name += "_"
                columns[name] = self._column(position)
        return columns

    def reject(self, rows: pd.Series, reason: str, role: str | None = None) -> None:
        """Mark the rows where a mask is true. A role puts its header and value before the reason."""
        numbers = rows.index[rows]
        if role is None or numbers.empty:
            reasons = [reason] * len(numbers)
        else:
            values = self._written(role).loc[numbers].fillna("")
            reasons = [f"{self.columns[role]} {value[:40]!r} {reason}" for value in values]
        self._reasons = dict(zip(numbers, reasons, strict=True)) | self._reasons

    def skip(self, rows: pd.Series) -> None:
        """Mark the rows where a mask is true as no data, such as headings. They are dropped without a word."""
        self._skipped.update(rows.index[rows])

    def swap_axes(self) -> None:
        """Exchange the columns of longitude and latitude."""
        mappings: list[dict[str, Any]] = [self.columns, self._positions, self._parts]
        for by_role in mappings:
            by_role["longitude"], by_role["latitude"] = by_role["latitude"], by_role["longitude"]
        self._texts.clear()

    def accept(self, columns: Mapping[str, Any], *, strict: bool = False) -> pd.DataFrame:
        """The parsed columns without the rejected rows, which are logged. Too many refuse the file."""
        rows = sorted(self._reasons.keys() - self._skipped)
        count, total = len(rows), len(self._cells) - len(self._skipped)
        details = [f"row {row}: {self._reasons[row]}" for row in rows[:DETAILED_ROWS]]
        summary = f"{label(self.path, self.sheet)}: {count:,} of {total:,} rows"
        if count and (strict or count > max(MAX_REJECTED_SHARE * total, min(TOLERATED_ROWS, total / 3))):
            fix = "download the file again" if strict else "mend or remove them"
            raise FireOpsError(f"{summary} cannot be used ({'; '.join(details[:3])}): {fix}")
        if count > DETAILED_ROWS:
            details.append(f"also rows {', '.join(map(str, rows[DETAILED_ROWS:]))}")
        if count:
            log.warning("%s rejected: %s", summary, "; ".join(details))
        return self.sound_rows(columns)

    def sound_rows(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """The parsed columns without the rejected rows, however many those are."""
        rows = pd.DataFrame(columns, index=self._cells.index)
        return rows.drop(index=list(self._reasons.keys() | self._skipped)).reset_index(drop=True)

    def _written(self, role: str) -> pd.Series:
        if role not in self._positions:
            return pd.Series(index=self._cells.index, dtype="str")
        if role not in self._texts:
            parts = {part: self._column(position) for part, position in self._parts[role].items()}
            self._texts[role] = join_parts(self._column(self._positions[role]), parts)
            if role in self._required:
                self.reject(self._texts[role].isna(), f"no {role}")
        return self._texts[role]

    def _column(self, position: int) -> pd.Series:
        texts = self._cells.iloc[:, position]
        return texts.mask(texts.str.lower().isin(NO_VALUE))

    def _on_earth(self, longitude: pd.Series, latitude: pd.Series) -> dict[str, pd.Series]:
        self.reject((longitude == 0) & (latitude == 0), "the position 0, 0 stands for an unknown place")
        self.reject(~longitude.between(-180, 360), "the longitude is out of range")
        self.reject(~latitude.between(-90, 90), "the latitude is out of range")
        return {"longitude": longitude.where(longitude <= 180, longitude - 360), "latitude": latitude}

    def _degrees(self, role: str) -> pd.Series:
        side, letters = ("west", "E or W") if role == "longitude" else ("south", "N or S")
        header, parts = self.columns[role], self._parts[role]
        unsigned = side in self.format.unsigned or states_hemisphere(header, side)
        notation = stated_notation(header) or stated_notation(self.title)
        # Among angles that show their parts, a plain number is decimal degrees.
        if notation and ("minutes" in parts or self._written(role).str.contains("[°º度]").mean() > 0.5):
            notation = None
        if notation and (odd := [t for t in self._written(role).dropna().unique() if disproves(t, notation)]):
            raise FireOpsError(
                f"{self.path}: {header} {odd[0]!r} cannot be read as {notation}, which the file states, so all "
                "its positions are ambiguous: if they are decimal degrees, say so in the headers and the "
                "title; if not, correct that value"
            )

        def parse(text: str) -> float:
            return parse_degrees(spell_out(text, notation) if notation else text, role, unsigned, header)

        form = f"as {notation}, which the file states" if notation else f"with a sign or {letters}"
        degrees = self.parse(role, parse, f"a {role} in degrees, {form}").astype(float)
        return self._without_sentinels(degrees, role, degrees.abs() > 360)

    def _metres(self, role: str) -> pd.Series:
        metres = self.number(role)
        return self._without_sentinels(metres, role, metres.duplicated(keep=False) | (metres < 0))

    def _without_sentinels(self, values: pd.Series, role: str, suspect: pd.Series) -> pd.Series:
        unknown = values.isin(list(filter(numerals.is_sentinel, values[suspect].unique())))
        self.reject(unknown, "stands for an unknown place", role)
        return values.mask(unknown)

    def _require_no_loose_minutes(self, *axes: pd.Series) -> None:
        """Whole degrees are not the whole position if the other axis has minutes, or both seem to."""
        whole = [role for role, axis in zip(COORDINATES, axes, strict=True) if not (axis % 1).any()]
        minutes = {role: self._parts[role].get("minutes") for role in COORDINATES}
        joined = [role for role, i in minutes.items() if i is not None and self._column(i).notna().any()]
        beside = {self._positions[role] + 1 for role in whole} & set(range(len(self._header))) - self._used
        loose = [i for i in beside if self._column(i).str.fullmatch(r"[0-5]?\d([.,]\d+)?\D?").mean() > 0.5]
        if len(loose) == len(COORDINATES) or (joined and set(whole) - set(joined)):
            raise FireOpsError(
                f"{self.path}: {self.columns[whole[0]]!r} holds whole degrees, and its minutes seem to be in "
                "another column: name the columns lon_deg, lon_min, lon_sec, and likewise for lat"
            )

    def _datums(self, known: pd.Series, heed_notes: bool) -> pd.Series:
        """Each row's datum, as its own tag, the headers, the `crs` option or else the table's notes say."""
        crs, cells = self.format.crs, self._cells
        tagged = remarks.tagged_datums(self._header, cells, known, crs, self.path)
        headed = named_datum(" ".join(self.columns[role] for role in COORDINATES), crs, self.path)
        datum = shifted_datum(headed or "") or shifted_datum(crs or "")
        if heed_notes and not (headed or crs) and tagged[known].isna().any():
            notes = [*self.title.splitlines(), self.sheet or "", self.path.stem.replace("_", " ")]
            others = sorted({*range(cells.shape[1])} - {*remarks.headed(self._header, DATUM_HEADER)})
            rest = cells.iloc[:, sorted({*others} - self._used)]
            datum = remarks.remarked_datum(notes, cells[~known].iloc[:, others], rest, self.path)
        return tagged.where(tagged.notna(), datum)

    def _prefer_ignition_date(self) -> None:
        if remarks.bare(self._header[self._positions["date"]]) in BARE_DATE_HEADERS:
            position = remarks.ignition_column(self._header, self._cells)
            if position is not None and position not in self._positions.values():
                self._positions["date"] = position

    def _decimal_mark(self, role: str) -> str:
        texts = self._written(role).dropna().unique().tolist()
        marks = numerals.decimal_marks(texts) or numerals.decimal_marks(self._cells.head(200).to_numpy().flat)
        if len(marks) != 1 and (doubtful := next(filter(numerals.has_doubtful_comma, texts), None)):
            raise FireOpsError(
                f"{self.path}: the comma in {self.columns[role]} {doubtful!r} could mark decimals or "
                f"thousands: set {option('decimal', 'comma')}, or point"
            )
        return "comma" if marks == {"comma"} else "point"


def _map_distinct(texts: pd.Series, parser: Callable[[str], Any]) -> pd.Series:
    codes, distinct = texts.factorize()
    parsed = pd.Series([*map(parser, distinct.tolist()), None], dtype=object)  # code -1 is the None
    return parsed.take(codes).set_axis(texts.index)
