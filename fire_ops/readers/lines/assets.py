"""The user's own columns of a line or tower file, such as an asset id, a conductor or a number of customers."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.readers import numerals
from fire_ops.readers.roles import LISTED_COLUMNS
from fire_ops.readers.tables.columns import Table
from fire_ops.schema.table_format import option

log = logging.getLogger(__name__)

MAX_COLUMNS, MAX_CHARACTERS = 100, 1000
CIRCUIT_HEADERS = ["circuits", "circuitos", "回路数"]
MAX_CIRCUITS = 12


class Asset(NamedTuple):
    """What a file's row says of a drawn line or a tower."""

    texts: dict[str, str]
    """By header, without the blank cells."""
    decimal_marks: frozenset[str]
    """The mark that the user states, or those that the file's numbers prove."""
    circuits: int


def read_assets(table: Table) -> pd.Series:
    """An `Asset` for each row, from the columns that play no role."""
    cells = pd.DataFrame(table.others(), (longitudes := table.text("longitude")).index)
    numbers = [*longitudes.dropna().head(200), *cells.head(200).stack().dropna()]
    marks = frozenset([table.format.decimal] if table.format.decimal else numerals.decimal_marks(numbers))
    circuits = pd.Series(1, cells.index)
    for header in cells:
        if numerals.plain(header) in CIRCUIT_HEADERS:
            stated = pd.to_numeric(cells[header], errors="coerce")
            circuits = stated.where(stated.between(1, MAX_CIRCUITS), circuits)
    assets = [
        Asset(
            {name: text for name, text in zip(cells.columns, row, strict=True) if isinstance(text, str)},
            marks,
            int(count),
        )
        for row, count in zip(cells.to_numpy(), circuits, strict=True)
    ]
    return pd.Series(assets, cells.index, object)


class AssetTable:
    """The assets of a network's spans, a row for each span."""

    def __init__(self, assets: Sequence[Asset]) -> None:
        cells = pd.DataFrame([asset.texts for asset in assets], range(len(assets)), dtype=object)
        self._columns = {name: _without_sentinels(texts.astype("category")) for name, texts in cells.items()}
        self._marks = pd.Series([asset.decimal_marks for asset in assets])
        self.circuits = np.array([asset.circuits for asset in assets])

    def texts(self) -> pd.DataFrame:
        """The columns that say anything, within the limits."""
        filled = [name for name, texts in self._columns.items() if texts.notna().any()]
        if further := filled[MAX_COLUMNS:]:
            log.warning("for its columns: kept %d, and left out those from %r on", MAX_COLUMNS, further[0])
        columns = {
            name: self._columns[name].map(lambda text: cut(text, MAX_CHARACTERS), na_action="ignore")
            for name in filled[:MAX_COLUMNS]
        }
        return pd.DataFrame(columns, self._marks.index).astype("category")

    def weights(self, key: str, header: str, least_unknown: float = 0) -> np.ndarray:
        """The numbers of the column that `lines.KEY` names. An unknown one is the highest, so it lowers no risk."""
        alike = [name for name in self._columns if numerals.plain(name) == numerals.plain(header)]
        values = pd.Series(np.nan, self._marks.index)
        # Several files may spell one header in their own ways.
        for name in sorted(alike, key=lambda name: name != header):
            values = values.fillna(self._numbers(name))
        if not (known := values >= 0).any():
            names = ", ".join(map(repr, list(self._columns)[:LISTED_COLUMNS])) or "none"
            raise FireOpsError(
                f"lines.{key} names the column {header!r}, but the line files have no such column with a number "
                f"of 0 or more in it. Their further columns are {names}: name one of those, or remove the key."
            )
        highest = max(values.max(), least_unknown)
        if unknown := (~known).sum():
            message = "for %r (lines.%s): it is blank or unreadable on %d of %d spans, which count as %g"
            log.warning(message, header, key, unknown, len(values), highest)
        return values.where(known, highest).to_numpy()

    def _numbers(self, name: str) -> pd.Series:
        parts = []
        for file_marks, texts in self._columns[name].groupby(self._marks, sort=False):
            distinct = texts.dropna().unique().tolist()
            marks = own if len(own := numerals.decimal_marks(distinct)) == 1 else file_marks
            if len(marks) != 1 and (doubtful := next(filter(numerals.has_doubtful_comma, distinct), None)):
                raise FireOpsError(
                    f"In the line files, the comma in {name} {doubtful!r} could mark decimals or thousands: "
                    f"set {option('decimal', 'comma')}, or point"
                )
            mark = "comma" if marks == {"comma"} else "point"
            parts.append(
                texts.astype(object).map({text: numerals.parse_number(text, mark) for text in distinct})
            )
        return pd.concat(parts).astype(float)


def cut(text: str, characters: int) -> str:
    """Text that is no longer than a limit, and shows where it was cut."""
    return text if len(text) <= characters else text[: characters - 1] + "…"


def _without_sentinels(texts: pd.Series) -> pd.Series:
    """999 may be a true id or count, so a positive code must also stand far above the column's other numbers."""
    distinct = texts.cat.categories
    numbers = np.array([numerals.parse_number(text, "point") for text in distinct])
    suspect = np.array(list(map(numerals.is_sentinel, numbers)), bool)
    highest = np.fmax.reduce(numbers[~suspect], initial=0)
    return texts.cat.remove_categories(distinct[suspect & ((numbers < 0) | (numbers > 2 * highest))])
