"""Tables for people who will open them in a spreadsheet."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

_TEXT = pa.large_string()
_FORMULA = re.compile(r"^(?![+-]\d+([.,]\d+)?([eE][+-]?\d+)?$)(?=\s*[=+\-@]|[\t\r])")
_NEEDS_QUOTES = re.compile('[",\r\n]')


def spreadsheet_safe_csv(rows: pd.DataFrame, header: bool = True) -> str:
    """CSV as pandas writes it, in which an apostrophe keeps text such as `=cmd|…` from running as a formula.

    pandas takes five times as long over a day of spans: it words every cell, and most of them are alike.
    """
    columns = [_fields(column) for _, column in rows.items()]
    lines = pc.binary_join_element_wise(*columns, pa.scalar(",", _TEXT)).to_pylist() if columns else []
    head = [",".join(map(_field, rows.columns))] if header else []
    return "\n".join([*(line or '""' for line in (*head, *lines)), ""])


def _fields(column: pd.Series) -> pa.Array:
    """Word each distinct value once."""
    if column.dtype == object:  # in which 1, 1.0 and True would count as one
        return pa.array(map(_field, column.mask(column.isna(), "")), _TEXT)
    if column.dtype in ("float32", "float64"):  # pandas would count 0.0 and -0.0 as one
        encoded = pa.array(column).dictionary_encode()
        codes, numbers = encoded.indices, encoded.dictionary.to_numpy()
        texts = map(str, numbers.tolist() if column.dtype == float else numbers)  # Python's floats are faster
    else:
        positions, values = pd.factorize(column)
        codes, texts = pa.array(positions, mask=positions < 0), map(_field, values.astype(str).tolist())
    return pa.array(list(texts), _TEXT).take(codes).fill_null("")


def _field(value: object) -> str:
    text = _FORMULA.sub("'", value) if isinstance(value, str) else str(value)
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def workbook(path: Path) -> xlsxwriter.Workbook:
    """Open a workbook that is written row by row, and in which text stays text."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    return xlsxwriter.Workbook(path, options | {"tmpdir": path.parent})


class Sheet:
    """A sheet of a `workbook`, to which tables with the same columns are added."""

    def __init__(self, book: xlsxwriter.Workbook, name: str) -> None:
        self.sheet, self.bold, self.rows = book.add_worksheet(name), book.add_format({"bold": True}), 0
        # The options leave array formulas, `{=...}`, alive.
        self.sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))

    def append(self, table: pd.DataFrame) -> None:
        if not self.rows:
            self.sheet.set_column(0, table.shape[1] - 1, 20)
            self.sheet.freeze_panes(1, 0)
            self._write([table.columns], self.bold)
        self._write(table.astype(object).where(table.notna(), None).itertuples(index=False))
        self.sheet.autofilter(0, 0, self.rows - 1, table.shape[1] - 1)

    def _write(self, rows: Iterable, style: object = None) -> None:
        for row in rows:
            self.sheet.write_row(self.rows, 0, row, style)
            self.rows += 1
