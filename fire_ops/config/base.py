"""What all sections of the region file share."""

import datetime as dt
import glob
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from fire_ops.errors import FireOpsError
from fire_ops.schema.table_format import TableFormat


def locate(path: Path, info: ValidationInfo) -> Path:
    """Resolve a path against the region's folder."""
    return (info.context or {}).get("folder", Path()) / path.expanduser()


def matching(pattern: Path) -> list[Path]:
    """Return the paths that a pattern names. The part of it that exists is taken as it is, brackets and all."""
    start = next(path for path in (pattern, *pattern.parents) if path.exists())
    rest = str(pattern.relative_to(start))
    # Path.glob would also take hidden files.
    return [start] if start == pattern else [start / name for name in glob.glob(rest, root_dir=start)]  # noqa: PTH207


def ascending(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Refuse values that are out of order."""
    if list(values) != sorted(values):
        raise ValueError("must go from the lowest to the highest")
    return values


def shorthand_for(key: str) -> BeforeValidator:
    """Let a bare value stand for a table that holds only `key`."""
    return BeforeValidator(lambda value: value if isinstance(value, dict | BaseModel) else {key: value})


Location = Annotated[Path, AfterValidator(locate)]


class Section(BaseModel):
    """A table of the region file, which refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Files(Section):
    """One or more files, by path or by a pattern such as `weather/*.nc`."""

    files: Annotated[
        tuple[Location, ...],
        BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
        Field(min_length=1),
    ]

    def paths(self) -> list[Path]:
        found: set[Path] = set()
        for pattern in self.files:
            if not (matches := matching(pattern)):
                raise FireOpsError(f"No file matches {pattern}: correct the path in the region file.")
            found.update(matches)
        return sorted(found)


class TableFiles(Files, TableFormat):
    """Tables or vector files."""


Tables = Annotated[TableFiles, shorthand_for("files")]


class Period(Section):
    """Days from one to another. Either end may be open."""

    first_day: dt.date | None = None
    last_day: dt.date | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise ValueError("last_day is before first_day")
        return self
