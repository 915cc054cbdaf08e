"""Tables for people who will open them in a spreadsheet."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import xlsxwriter

_FORMULA = re.compile(r"^(?![+-]\d+([.,]\d+)?([eE][+-]?\d+)?$)(?=\s*[=+\-@]|[\t\r])")


def spreadsheet_safe_csv(rows: pd.DataFrame, header: bool = True) -> str:
    """CSV in which an apostrophe keeps text such as `=cmd|…` from running as a formula."""

    def defuse(value: object) -> object:
        return _FORMULA.sub("'", value) if isinstance(value, str) else value

    texts = rows.select_dtypes(["object", "string"])
    safe = rows.assign(**{name: column.map(defuse) for name, column in texts.items()})
    return safe.rename(columns=defuse).to_csv(index=False, header=header, lineterminator="\n")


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
