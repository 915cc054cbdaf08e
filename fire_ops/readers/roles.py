"""Which column of a user's table plays which role."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from fire_ops.errors import FireOpsError
from fire_ops.readers.datums import shifted_datum
from fire_ops.readers.numerals import plain
from fire_ops.readers.parts import angle_parts, date_parts, header_forms, phrases
from fire_ops.schema.table_format import TableFormat, option

# Headers that play a role without a mapping, the most telling first. A role's own name always does.
USUAL_HEADERS = {
    "date": """fire_date ignition_date discovery_date fire_discovery_date_time start_date date_time
        date_utc timestamp time_utc fecha fecha_inicio data data_alerta datum
        日期 起火日期 起火时间 发生时间 发现时间 发生日期 发现日期 火灾发生时间 alarm_date""",
    "time": "time_utc discovery_time start_time hora hora_alerta heure uhrzeit 时间",
    "longitude": "lon lng long longitud longitudine lon_dd längengrad 经度 东经 西经",
    "latitude": "lat latitud latitudine lat_dd breitengrad 纬度 北纬 南纬",
    "cause": "fire_cause causa ursache 原因 起火原因 火因",
    "id": "line_id l_id osm_id 线路编号",
    "line": "line_name circuit línea linha ligne leitung 线路 线路名称",
    "tower": """tower_no tower_number tower_id pylon structure apoyo torre apoio pylône mast
        杆塔 杆塔号 杆塔编号 塔号""",
    "voltage": "voltage_kv kv tensión tensão spannung 电压 电压等级",
}
# These name a fire's own date, where a bare `date` beside them may be that of the report.
IGNITION_HEADERS = """ignition_date ignition_time fire_date 起火日期 起火时间 火灾发生时间 发生日期 发生时间
    fecha_inicio discovery_date 发现日期 发现时间"""
BARE_DATE_HEADERS = {"date", "fecha", "data", "datum", "日期"}
# Surveyors call the northing X, so a header that says so comes before a bare X.
GRID_HEADERS = {
    "longitude": "y_east y_easting y_e y东坐标 y东 东坐标y 横坐标y y横坐标 x easting utm_x 东坐标 横坐标 x坐标",
    "latitude": "x_north x_northing x_n x北坐标 x北 北坐标x 纵坐标x x纵坐标 y northing utm_y 北坐标 纵坐标 y坐标",
}
# How the headers of a value's parts start, beside the usual ones: `经分`, `fire_month`.
PART_STEMS = {"longitude": ["经"], "latitude": ["纬"], "date": ["fire", "start", "discovery", "起火", "发生"]}
COORDINATES = ("longitude", "latitude")
LISTED_COLUMNS = 15


class MissingColumnsError(FireOpsError):
    """A table lacks columns for roles that its reader needs."""

    def __init__(self, message: str, header: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.header = header


@dataclass(frozen=True)
class Roles:
    """The columns that a reader asks for, and what the user said about them."""

    format: TableFormat
    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] | None = None
    """Further headers for a role, tried after the usual ones."""

    def satisfied_by(self, header: Sequence[str]) -> bool:
        return set(self.required) <= set(self.candidates(header))

    def locate(self, header: Sequence[str], path: Path | str) -> dict[str, int]:
        """The position of each role's column. A required or mapped role must have one."""
        roles = [*self.required, *self.optional]
        if unknown := [role for role in self.format.columns if role not in roles]:
            raise FireOpsError(
                f"{path}: remove {unknown[0]!r} from columns (--column): "
                f"the roles in this file are {', '.join(roles) or 'none'}"
            )
        found = self.candidates(header)
        if {*self.required, *self.format.columns} - set(found):
            raise MissingColumnsError(self.describe_missing(header, path), header)
        for role, positions in found.items():
            if len(positions) > 1:
                names = " and ".join(repr(header[position]) for position in positions)
                raise FireOpsError(
                    f"{path}: columns {names} could each be the {role}: "
                    f"rename one, or set {option(f'columns.{role}', 'NAME')}"
                )
        return {role: positions[0] for role, positions in found.items()}

    def candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """For each role that the header names, the columns that name it equally well."""
        spellings = (
            list(header),
            [plain(name) for name in header],
            [plain(re.sub(r"[(\[（].*", "", name)) for name in header],  # without units
        )
        forms = header_forms(header)
        found: dict[str, list[int]] = {}
        # Mapped roles choose first, so that no other role takes their column.
        for role in sorted([*self.required, *self.optional], key=lambda r: r not in self.format.columns):
            taken = {position for positions in found.values() for position in positions}
            close = (
                [i for i, cell in enumerate(cells) if cell == wanted]
                for name in self._headers(role)
                for cells, wanted in zip(spellings, (name, plain(name), plain(name)), strict=True)
                if wanted and wanted in cells
            )
            matches = (
                [i for i in match if i not in taken] for match in chain(close, self._loose(role, forms))
            )
            if positions := next(filter(None, matches), None):
                found[role] = self._narrow(role, positions, header, forms)
        return found

    def parts(self, header: Sequence[str], role: str, position: int) -> dict[str, int]:
        """The further columns over which the value in a role's column is spread."""
        if role in COORDINATES:
            return angle_parts(header_forms(header), role, position, self._stems(role))
        return date_parts(header_forms(header), position, self._stems(role)) if role == "date" else {}

    def _loose(self, role: str, forms: list[set[str]]) -> Iterator[list[int]]:
        """Columns that name a role on one row of several, beside a remark, or as its first part."""
        for name in filter(None, map(plain, self._headers(role))):
            yield [i for i, form in enumerate(forms) if name in form]
        if role in self.format.columns:
            return
        if role in COORDINATES:
            degrees = phrases(self._stems(role), "degrees")
            yield [i for i, form in enumerate(forms) if form & degrees]
        elif role == "date":
            stems = self._stems(role)
            years = phrases(["", *stems], "year")
            yield [i for i, form in enumerate(forms) if form & years and date_parts(forms, i, stems)]

    def _narrow(
        self, role: str, positions: list[int], header: Sequence[str], forms: list[set[str]]
    ) -> list[int]:
        """Of several columns for a coordinate, the one with its degrees, and not in a shifted datum."""
        if role in COORDINATES and len(positions) > 1:
            lesser = phrases(self._stems(role), "minutes", "seconds", "hemisphere", "direction", role)
            positions = [i for i in positions if not forms[i] & lesser] or positions
            return [i for i in positions if not shifted_datum(header[i])] or positions
        if role == "date" and len(positions) > 1:
            parts = date_parts(forms, positions[0], self._stems(role))
            return positions[:1] if parts else positions
        return positions

    def _stems(self, role: str) -> list[str]:
        return [role, *map(plain, USUAL_HEADERS[role].split()), *PART_STEMS[role]]

    def _headers(self, role: str) -> list[str]:
        if role in self.format.columns:
            return [self.format.columns[role]]
        usual = [role, *USUAL_HEADERS.get(role, "").split(), *(self.aliases or {}).get(role, ())]
        grid = GRID_HEADERS.get(role, "").split()
        return grid + usual if self.format.crs else usual + grid

    def describe_missing(self, header: Sequence[str], path: Path | str) -> str:
        """The required or mapped roles that a header lacks, and how to mend that."""
        lacking = {*self.required, *self.format.columns} - set(self.candidates(header))
        missing = [role for role in [*self.required, *self.optional] if role in lacking]
        wanted = " or ".join(
            f"{role} ({self.format.columns[role]!r})" if role in self.format.columns else role
            for role in missing
        )
        if set(COORDINATES) <= set(missing):
            wanted += " (no coordinates)"
        names = ", ".join(repr(name[:30]) for name in header[:LISTED_COLUMNS] if name)
        return (
            f"{path}: found no column for {wanted} among {names}{', …' * (len(header) > LISTED_COLUMNS)}: "
            f"add what is missing, or name each like {option(f'columns.{missing[-1]}', 'NAME')}"
        )
