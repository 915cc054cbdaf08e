"""A CSV file or a workbook as text cells, indexed by the row numbers that a spreadsheet shows."""

import csv
import gzip
import io
import logging
import math
import zlib
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fire_ops.errors import FireOpsError
from fire_ops.sources import limits
from fire_ops.sources.roles import Roles
from fire_ops.table_format import option

log = logging.getLogger(__name__)

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls"}
TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".asc", ".dat"}
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
HEADER_SEARCH_ROWS = 50
HEADER_SEARCH_CHARACTERS = 100_000

Rows = list[list[str]]


def is_table(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in WORKBOOK_SUFFIXES | TEXT_SUFFIXES


def read_cells(path: Path, roles: Roles) -> tuple[list[str], pd.DataFrame]:
    """The header and the rows below it. The roles tell the header, the separator and the sheet."""
    limits.require_file(path, limits.MAX_TABLE_MB)
    read = _read_workbook if path.suffix.lower() in WORKBOOK_SUFFIXES else _read_delimited
    top, cells = read(path, roles)
    header = _header(top, roles)
    cells.index += 1
    return tidy(pd.Series(header, dtype="str")).tolist(), cells.iloc[top.index(header) + 1 :].apply(tidy)


def tidy(texts: pd.Series) -> pd.Series:
    """Trim cells and compose their accents, so that text which looks the same is the same."""
    return texts.str.strip().str.normalize("NFC")


def cell_text(value: object) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _header(top: Rows, roles: Roles) -> list[str]:
    return max(top, key=roles.rate, default=[])


def _read_workbook(path: Path, roles: Roles) -> tuple[Rows, pd.DataFrame]:
    chosen = roles.format.layer
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [s.name for s in book.sheets_metadata if chosen or s.visible == SheetVisibleEnum.Visible]
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=True)
                for name in names
                if chosen in (None, name)
            }
    except CalamineError as error:
        raise FireOpsError(f"{path} cannot be read as a workbook ({error}): save it again as XLSX") from error
    for sheet in sheets.values():
        limits.require_cells(path, sheet.total_height, sheet.total_width)
    tops = {name: _sheet_rows(sheet, HEADER_SEARCH_ROWS) for name, sheet in sheets.items()}
    headers = {name: _header(top, roles) for name, top in tops.items()}
    if not sheets or sum(map(roles.satisfied_by, headers.values())) > 1:
        raise FireOpsError(f"{path} has the sheets {names}: choose one with {option('layer', 'NAME')}")
    best = max(headers, key=lambda name: roles.rate(headers[name]))
    if not headers[best]:
        raise FireOpsError(f"{path} is empty: export it again")
    log.info("%s: reading the sheet %r", path, best)
    return tops[best], pd.DataFrame(_sheet_rows(sheets[best]), dtype="str")


def _sheet_rows(sheet: CalamineSheet, count: int | None = None) -> Rows:
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=count)]
    # A cell merged downwards, such as a line's name beside its towers, belongs to each of those rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _read_delimited(path: Path, roles: Roles) -> tuple[Rows, pd.DataFrame]:
    text = _read_text(path, roles.format.encoding).replace("\0", "").lstrip("\ufeff")
    if not text.strip(" ,;\t\r\n"):
        raise FireOpsError(f"{path} is empty: export it again")
    stream = io.StringIO(text, newline=None)
    separator, top = _split_top(stream.read(HEADER_SEARCH_CHARACTERS), roles)
    stream.seek(0)
    widths: list[int] = []
    try:
        # A strict first pass, because a stray quote would silently swallow the rows after it.
        widths.extend(map(len, csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)))
    except csv.Error as error:
        raise FireOpsError(
            f"{path}: row {len(widths) + 1} is not valid CSV ({error}): look for a stray quotation mark"
        ) from error
    limits.require_cells(path, len(widths), max(widths))
    stream.seek(0)
    return top, pd.read_csv(
        stream,
        sep=separator,
        names=range(max(widths)),
        dtype="str",
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )


def _split_top(start: str, roles: Roles) -> tuple[str, Rows]:
    """The separator that gives the most convincing header, and the first rows split by it."""
    tops = {
        separator: list(
            islice(
                csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=True), HEADER_SEARCH_ROWS
            )
        )
        for separator in [separator for separator in ",;\t|" if separator in start] or [" "]
    }
    return max(tops.items(), key=lambda item: roles.rate(_header(item[1], roles)))


def _read_text(path: Path, encoding: str | None) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(limits.MAX_TABLE_MB * 10**6 + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FireOpsError(f"{path} cannot be read ({error}): save or download it again") from error
    limits.require_size(path, len(data), limits.MAX_TABLE_MB)
    candidates = [encoding] if encoding else ENCODINGS
    matches = charset_normalizer.from_bytes(data, cp_isolation=candidates, threshold=math.inf)
    # The ranking counts symbols such as ″ and − against valid UTF-8, which is never an accident.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise FireOpsError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16, GBK or Windows-1252'}: "
            f"save it as UTF-8 CSV, or set {option('encoding', 'NAME')}"
        )
    return str(match)
