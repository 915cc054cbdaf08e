"""What each file in a folder could be to a region, by its content and, where that cannot tell, by its name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from fire_ops.config.base import matching
from fire_ops.errors import FireOpsError
from fire_ops.readers.containers import ARCHIVE_SUFFIXES
from fire_ops.readers.grids.cover_codes import likely_products, shares_of
from fire_ops.readers.lines.network import read_vector
from fire_ops.readers.roles import Roles
from fire_ops.readers.tables.files import TEXT_SUFFIXES, WORKBOOK_SUFFIXES, is_table
from fire_ops.readers.vectors.files import VECTOR_SUFFIXES, open_layers
from fire_ops.schema.table_format import DEFAULT_FORMAT
from fire_ops.sources.weather.forecast_files import DAY_OF_ISSUE
from fire_ops.upkeep.gridded_inspection import MOST_CODES, gridded_kind, is_ecmwf, sample_raster
from fire_ops.upkeep.inspection import guess_kind

MOST_FILES = 20_000
LEAST_TELLING_CODES = 8
"""Fewer whole numbers fit some legend by chance."""
WORDS = {
    "forecast": "forecast|prediccion|previs|预报",
    "elevation": "elev|dem(?![a-z])|dtm|srtm|gebco|etopo|altitud|height|terrain|mdt|高程",
    "land_cover": "land_?(cover|use)|cover|lulc|corine|clc|igbp|worldcover|glc|mcd12|土地",
    "roads": "road|highway|street|carretera|estrada|道路|公路",
    "lines": "power|transmis|electr|lines?(?![a-z])|linea|linha|circuit|kv|线路",
    "settlements": "settle|town|cit(y|ies)|place|village|poblaci|localid|居民|城镇",
    "line_fires": "lines?(?![a-z])|utilit|lightning|线路|雷",
    "boundary": "boundar|outline(?!s)|border|limit|边界",
}
"""How the names of such files and their folders begin a word."""


class Survey:
    """The files by `kinds`, and why the others are `passed_over`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kinds, self.passed_over = defaultdict[str, list[Path]](list), dict[Path, str]()
        files = (path for path in folder.rglob("*") if path.is_file() and not self._is_hidden(path))
        if len(paths := sorted(islice(files, MOST_FILES + 1))) > MOST_FILES:
            raise FireOpsError(
                f"{folder} holds over {MOST_FILES:,} files: name the folder with the region's own."
            )
        for path in paths:
            try:
                if kind := self._kind_of(path):
                    self.kinds[kind].append(path)
            except (FireOpsError, OSError) as error:
                self.pass_over(path, error)

    def pass_over(self, path: Path, error: Exception) -> None:
        """Note why a file cannot be used."""
        self.passed_over[path] = str(error).removeprefix(str(path)).lstrip(": ")

    def is_named(self, path: Path, kind: str) -> bool:
        """Tell whether a file, or a folder that it lies in, is called as files of a kind usually are."""
        return bool(re.search(f"(?<![a-z])({WORDS[kind]})", str(path.relative_to(self.folder)).lower()))

    def setting(self, paths: Iterable[Path]) -> str | list[str]:
        """Name files as a region file would, by a pattern where that takes in next year's too."""
        names = []
        for group in in_series(paths):
            pattern = group[0].with_name(_pattern(group[0]))
            is_whole = len(group) > 1 and sorted(matching(pattern)) == group
            names += [path.relative_to(self.folder).as_posix() for path in ([pattern] if is_whole else group)]
        return names[0] if len(names) == 1 else names

    def _is_hidden(self, path: Path) -> bool:
        return any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(self.folder).parts)

    def _kind_of(self, path: Path) -> str | None:
        match gridded_kind(path):
            case "weather" if is_ecmwf(path):
                return "hourly weather"
            case "weather":
                is_forecast = self.is_named(path, "forecast") and DAY_OF_ISSUE.search(path.name)
                return "forecasts" if is_forecast else "daily weather"
            case "raster":
                return self._kind_of_raster(path)
        if path.suffix.lower() not in VECTOR_SUFFIXES | ARCHIVE_SUFFIXES | TEXT_SUFFIXES | WORKBOOK_SUFFIXES:
            return None
        if not is_table(path) and (kind := self._kind_of_shapes(path)):
            return kind
        match guess_kind(path, DEFAULT_FORMAT):
            case "firms":
                return "FIRMS detections"
            case "fires":
                return "fire records"
            case "lines":
                return "power lines"
        return "settlements" if self.is_named(path, "settlements") else "other places"

    def _kind_of_raster(self, path: Path) -> str:
        values = sample_raster(path, DEFAULT_FORMAT).values
        if (codes := values.nunique()) <= MOST_CODES and likely_products(shares_of(values.to_numpy())):
            is_cover = self.is_named(path, "land_cover") or codes >= LEAST_TELLING_CODES
            return "land cover" if is_cover else "other rasters"
        return "elevation" if self.is_named(path, "elevation") else "other rasters"

    def _kind_of_shapes(self, path: Path) -> str | None:
        """Rivers and railways are lines too, so power lines must have a voltage or such a name."""
        with open_layers(path) as layers:
            types = " ".join(layer.geometry_type for layer in layers)
            has_voltage = any(
                Roles(DEFAULT_FORMAT, ["voltage"]).satisfied_by(layer.fields) for layer in layers
            )
        if "Unknown" in types:  # single and multiple shapes in one layer, or KML
            types = " ".join(read_vector(path, with_text=False).geom_type.unique())
        if "LineString" not in types:
            return "areas" if "Polygon" in types and "Point" not in types else None
        if self.is_named(path, "roads") and not has_voltage:
            return "roads"
        return "power lines" if has_voltage or self.is_named(path, "lines") else "other lines"


def in_series(paths: Iterable[Path]) -> list[list[Path]]:
    """Group the files of a folder whose names differ only in their numbers, as those of years or tiles do."""
    groups = defaultdict[Path, list[Path]](list)
    for path in sorted(paths):
        groups[path.with_name(_pattern(path))].append(path)
    return list(groups.values())


def _pattern(path: Path) -> str:
    return re.sub(r"\d([\d_-]*\d)?", "*", path.stem) + path.suffix
