"""What a user can say about a table or vector file when the file does not say it itself."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class TableFormat(BaseModel):
    """Reader options, shared by the region file and the command line. An ordinary file needs none."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, str] = {}
    """Role to column name, such as `date = "fecha"`."""
    crs: str | None = None
    encoding: str | None = None
    date_order: Literal["day-first", "month-first", "year-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for a file whose numbers all look like `1,234`."""
    unsigned: tuple[Literal["west", "south"], ...] = ()
    """Hemispheres whose coordinates the file writes without a minus sign."""
    layer: str | None = None
    """The sheet of a workbook, or the layer of a vector file."""


DEFAULT_FORMAT = TableFormat()


def option(key: str, value: str) -> str:
    """Spell an option for an error message, as a region-file key and as a command-line flag."""
    toml_value = f'["{value}"]' if key == "unsigned" else f'"{value}"'
    group, _, role = key.partition(".")
    flag = f"--column {role}={value}" if role else f"--{group.replace('_', '-')} {value}"
    return f"{key} = {toml_value} in the region file ({flag} on the command line)"
