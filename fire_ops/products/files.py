"""A region's input files: what they are made of, and how to tell that they changed."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

import rasterio
from pydantic import BaseModel

from fire_ops.config import Region
from fire_ops.config.base import Files, matching
from fire_ops.readers.vectors.kml import linked_files


def file_inputs(files: Files | None) -> Any:
    """Describe files by their content and their options, but not by where they lie."""
    if files is None:
        return None
    # A shapefile, or a raster with a world file, is all the files of its name.
    paths = [part for path in files.paths() for part in parts_of(path)]
    return [_content_digest(*stamp(path)) for path in paths], files.model_dump(exclude={"files"})


def stamp(path: Path) -> tuple[Path, int, int, int]:
    """Return what changes whenever a file does."""
    status = path.stat()
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def parts_of(path: Path) -> list[Path]:
    """Return the files that an input is made of."""
    if path.is_dir():
        return sorted(part for part in path.rglob("*") if part.is_file())
    if path.suffix.lower() == ".vrt":
        with (
            suppress(rasterio.RasterioIOError),
            rasterio.open(path) as mosaic,
        ):  # the reader explains a bad one
            return [part for part in map(Path, mosaic.files) if part.exists()]
    sidecars = (path.with_suffix(suffix) for suffix in (".dbf", ".prj", ".cpg", ".tfw", ".hdr"))
    return [path, *filter(Path.exists, sidecars), *linked_files(path)]


@cache
def _content_digest(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def patterns_of(section: object) -> Iterator[Path]:
    """Yield every path and pattern that a region names."""
    if isinstance(section, Files):
        yield from section.files
    if isinstance(section, BaseModel):
        for _, setting in section:
            yield from patterns_of(setting)


def region_stamps(region: Region) -> list[tuple[Path, int, int, int]]:
    """Return what changes whenever any file that a region names does."""
    return [
        stamp(part)
        for pattern in patterns_of(region)
        for path in sorted(matching(pattern))
        for part in parts_of(path)
    ]
