"""The tables that one file holds, and which of them to read."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers.roles import MissingColumnsError, Roles
from fire_ops.readers.tables.headers import Header, Rows
from fire_ops.schema.table_format import option

log = logging.getLogger(__name__)


class Sheet(NamedTuple):
    """One table of a file. Only its first rows have been parsed."""

    path: Path
    name: str | None
    """Its name in a workbook."""
    top: Rows
    header: Header
    load: Callable[[], pd.DataFrame]

    @property
    def title(self) -> str:
        """The text above the header."""
        return "\n".join(
            " ".join(filter(None, row)) for row in self.top[: self.header.rows.start] if any(row)
        )

    @property
    def label(self) -> str:
        return label(self.path, self.name)

    def is_named(self, layer: str | None) -> bool:
        return layer is not None and layer in (self.name, self.path.stem, self.path.name)

    def rows(self) -> pd.DataFrame:
        """All rows below the header, numbered as in a spreadsheet."""
        rows = self.load().iloc[self.header.rows.stop :].apply(tidy)
        return rows.set_axis(rows.index + 1)

    def cells(self) -> pd.DataFrame:
        """The rows that hold data."""
        return self.data_among(self.rows())

    def data_among(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The rows less those that are empty or repeat the header."""
        is_data = (cells != "").any(axis=1)
        for row in self.top[self.header.rows.start : self.header.rows.stop]:
            is_data &= (cells.iloc[:, : len(row)] != row).any(axis=1)
        return cells[is_data]


def label(path: Path, sheet: str | None) -> str:
    """What a message calls a table."""
    return f"{path}, sheet {sheet!r}" if sheet else str(path)


def tidy(texts: pd.Series) -> pd.Series:
    """Trim cells and compose their accents, so that text which looks the same is the same."""
    return texts.str.strip().str.normalize("NFC")


def choose_sheets(sheets: list[Sheet], path: Path, roles: Roles, every_sheet: bool) -> list[Sheet]:
    """The sheets that have the required roles, among those that the `layer` option names."""
    if not sheets:
        raise MissingColumnsError(f"{path} is empty: export it again")
    if layer := roles.format.layer:
        named = [sheet for sheet in sheets if sheet.is_named(layer)]
        if not named and (len(sheets) > 1 or sheets[0].name):
            raise _needs_a_choice(path, [sheet.name or sheet.path.stem for sheet in sheets])
        sheets = named or sheets
    fitting = [sheet for sheet in sheets if roles.satisfied_by(sheet.header.names)]
    if not fitting:
        best = max(sheets, key=lambda sheet: sheet.header.rating)
        roles.locate(best.header.names, best.label)  # refuses it with what it lacks
    for sheet in sheets:
        found = roles.candidates(sheet.header.names).keys() & set(roles.required)
        if sheet.name and not every_sheet:
            if len(names := [other.name for other in fitting if other.path == sheet.path]) > 1:
                raise _needs_a_choice(sheet.path, names)
        elif len(roles.required) > len(found) > len(roles.required) / 2:
            # This is no page of notes, but a part of the data that would be lost.
            raise FireOpsError(
                f"{roles.describe_missing(sheet.header.names, sheet.label)}, or remove that table"
            )
        if len(sheets) > 1 or sheet.name:
            log.info("%s: %s", sheet.label, "read" if len(found) == len(roles.required) else "left out")
    return fitting


def _needs_a_choice(path: Path, names: Sequence[str | None]) -> FireOpsError:
    return FireOpsError(f"{path} has the tables {list(names)}: choose one with {option('layer', 'NAME')}")
