"""Keep what a command writes for its user off the region's inputs and off the state."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from fire_ops import home
from fire_ops.config import Region, region_path
from fire_ops.config.base import matching
from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.products.context import store_url
from fire_ops.products.files import parts_of, patterns_of
from fire_ops.store import MARKER

STATE_FOLDERS = ("cache", "champions", "dagster", "data", "downloads", "locks", "mlflow")
SIDECARS = (
    *(".dbf", ".shx", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".csvt"),
    *(".tfw", ".wld", ".hdr", ".aux.xml", ".ovr", ".msk", "-wal", "-shm", "-journal"),
)
"""Endings of the files that GDAL reads along with one, as soon as they exist."""


Writer = TypeVar("Writer")


def writer_for(path: Path, writers: Mapping[str, Writer], task: str) -> Writer:
    """Return what writes the format of a path's extension."""
    if (write := writers.get(path.suffix.lower())) is None:
        raise FireOpsError(f"Cannot {task} as {path.name}: end the name in {' or '.join(writers)}.")
    return write


@contextmanager
def new_file(path: Path, region: Region) -> Iterator[Path]:
    """Yield a draft that becomes the user's file whole or not at all."""
    try:
        require_free([path], region)
        path.parent.resolve(strict=True)  # a mistyped folder is not to be made
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise FireOpsError(f"Cannot write {path} ({error.strerror}): choose another place.") from None


def require_free(outputs: Iterable[Path], region: Region | None, other_inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that would replace an input or join the inputs, or that lies in a store or the home's state."""
    inputs = [region_path(), *other_inputs, *patterns_of(region)]
    state = [home.home() / name for name in STATE_FOLDERS]
    if region and "://" not in (store := store_url(region).removeprefix("file://")):
        state.append(Path(store).expanduser())
    found = [path for pattern in inputs for path in matching(pattern)]
    parts = [part for path in {*found, *map(Path.resolve, found)} for part in parts_of(path)]
    sidecars = {
        path.parent.resolve() / f"{name}{ending}".lower()
        for path in parts
        for name in (path.stem, path.name)
        for ending in SIDECARS
    }
    for output in outputs:
        # A link can be replaced, or written through.
        for target in (output.parent.resolve() / output.name, output.resolve()):
            if any(_covers(folder, target) for folder in state) or _is_in_a_store(target):
                raise FireOpsError(
                    f"{output} lies among the files that fire_ops keeps: choose another place."
                )
            if (
                any(_covers(pattern, target) for pattern in inputs)
                or target.parent / target.name.lower() in sidecars
                or (target.exists() and any(map(target.samefile, parts)))
            ):
                raise FireOpsError(f"{output} is an input, or would be read as one: choose another name.")


def _covers(pattern: Path, target: Path) -> bool:
    """Tell whether a pattern would match the target or a folder above it, whichever of its folders are links."""
    for start in (pattern, *pattern.parents):
        rest = pattern.relative_to(start).parts
        for folder in filter(target.is_relative_to, map(Path.resolve, matching(start))):
            names = target.relative_to(folder).parts
            if len(names) >= len(rest) and all(map(fnmatchcase, names, rest)):
                return True
    return False


def _is_in_a_store(target: Path) -> bool:
    """Other regions' stores count too."""
    return any((folder / MARKER).exists() for folder in target.parents)
