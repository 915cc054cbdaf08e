"""Which column of a user's table plays which role."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fire_ops.errors import FireOpsError
from fire_ops.table_format import TableFormat, option

# Headers that play a role without a mapping, the most telling first. A role's own name always does.
USUAL_HEADERS = {
    "date": """fire_date ignition_date discovery_date fire_discovery_date_time start_date date_time
        date_utc timestamp time_utc fecha fecha_inicio data data_alerta datum
        日期 起火日期 起火时间 发生时间 发现时间""",
    "time": "time_utc discovery_time start_time hora hora_alerta heure uhrzeit 时间",
    "longitude": "lon lng long longitud longitudine lon_dd längengrad 经度 东经",
    "latitude": "lat latitud latitudine lat_dd breitengrad 纬度 北纬",
    "cause": "fire_cause causa ursache 原因 起火原因 火因",
    "id": "line_id l_id osm_id 线路编号",
    "line": "line_name circuit línea linha ligne leitung 线路 线路名称",
    "tower": """tower_no tower_number tower_id pylon structure apoyo torre apoio pylône mast
        杆塔 杆塔号 杆塔编号 塔号""",
    "voltage": "voltage_kv kv tensión tensão spannung 电压 电压等级",
}
GRID_HEADERS = {"longitude": ["x", "easting", "utm_x"], "latitude": ["y", "northing", "utm_y"]}
COORDINATES = ("longitude", "latitude")
LISTED_COLUMNS = 15


class MissingColumnsError(FireOpsError):
    """A table lacks columns for roles that its reader needs."""

    def __init__(self, message: str, header: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.header = header


def plain(text: str) -> str:
    """Text without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


@dataclass(frozen=True)
class Roles:
    """The columns that a reader asks for, and what the user said about them."""

    format: TableFormat
    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] | None = None
    """Further headers for a role, tried after the usual ones."""

    def rate(self, row: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like the header: by the roles that it names, then by its words."""
        return len(self._candidates(row)), sum(any(map(str.isalpha, cell)) for cell in row)

    def satisfied_by(self, header: Sequence[str]) -> bool:
        return set(self.required) <= set(self._candidates(header))

    def locate(self, header: Sequence[str], path: Path) -> dict[str, int]:
        """The position of each role's column. A required or mapped role must have one."""
        roles = [*self.required, *self.optional]
        if unknown := [role for role in self.format.columns if role not in roles]:
            raise FireOpsError(
                f"{path}: remove {unknown[0]!r} from columns (--column): "
                f"the roles in this file are {', '.join(roles) or 'none'}"
            )
        found = self._candidates(header)
        if missing := [role for role in roles if role in {*self.required, *self.format.columns} - set(found)]:
            raise MissingColumnsError(self._describe_missing(missing, header, path), header)
        for role, positions in found.items():
            if len(positions) > 1:
                names = " and ".join(repr(header[position]) for position in positions)
                raise FireOpsError(
                    f"{path}: columns {names} could each be the {role}: "
                    f"rename one, or set {option(f'columns.{role}', 'NAME')}"
                )
        return {role: positions[0] for role, positions in found.items()}

    def _candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        spellings = (
            list(header),
            [plain(name) for name in header],
            [plain(re.sub(r"[(\[（].*", "", name)) for name in header],  # without units
        )
        found: dict[str, list[int]] = {}
        # Mapped roles choose first, so that no other role takes their column.
        for role in sorted([*self.required, *self.optional], key=lambda r: r not in self.format.columns):
            taken = {position for positions in found.values() for position in positions}
            matches = (
                [i for i, cell in enumerate(cells) if cell == wanted and i not in taken]
                for name in self._headers(role)
                for cells, wanted in zip(spellings, (name, plain(name), plain(name)), strict=True)
                if wanted
            )
            if positions := next(filter(None, matches), None):
                found[role] = positions
        return found

    def _headers(self, role: str) -> list[str]:
        if role in self.format.columns:
            return [self.format.columns[role]]
        usual = [role, *USUAL_HEADERS.get(role, "").split(), *(self.aliases or {}).get(role, ())]
        grid = GRID_HEADERS.get(role, [])
        return grid + usual if self.format.crs else usual + grid

    def _describe_missing(self, missing: list[str], header: Sequence[str], path: Path) -> str:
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
