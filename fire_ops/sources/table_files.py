"""A CSV file or a workbook as text cells, indexed by the row numbers that a spreadsheet shows."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fire_ops.errors import FireOpsError
from fire_ops.sources import limits
from fire_ops.sources.roles import Roles
from fire_ops.table_format import option

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".asc", ".dat"}
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp1252"]
HEADER_SEARCH_ROWS = 50


def is_table(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in WORKBOOK_SUFFIXES | TEXT_SUFFIXES


def read_cells(path: Path, roles: Roles) -> pd.DataFrame:
    """Every row from the header down. The roles tell the header, the separator and the sheet."""
    limits.require_file(path, limits.MAX_TABLE_MB)
    read = _read_workbook if path.suffix.lower() in WORKBOOK_SUFFIXES else _read_delimited
    cells = read(path, roles)
    cells.index += 1
    top = cells.head(HEADER_SEARCH_ROWS).to_numpy().tolist()
    return cells.iloc[top.index(_header(top, roles)) :]


def cell_text(value: object) -> str:
    """A typed cell as a CSV file would hold it."""
    if pd.isna(value) is True:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _header(rows: Iterable[Sequence[str]], roles: Roles) -> Sequence[str]:
    return max(islice(rows, HEADER_SEARCH_ROWS), key=roles.rate, default=[])


def _read_workbook(path: Path, roles: Roles) -> pd.DataFrame:
    chosen = roles.format.layer
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [s.name for s in book.sheets_metadata if chosen or s.visible == SheetVisibleEnum.Visible]
            sheets = {name: book.get_sheet_by_name(name) for name in names if chosen in (None, name)}
    except CalamineError as error:
        raise FireOpsError(f"{path} cannot be read as a workbook ({error}): save it again as XLSX") from error

    def rows(name: str, count: int | None = None) -> list[list[str]]:
        limits.require_cells(path, sheets[name].total_height, sheets[name].total_width)
        values = sheets[name].to_python(skip_empty_area=False, nrows=count)
        return [[v if isinstance(v, str) else cell_text(v) for v in row] for row in values]

    headers = {name: _header(rows(name, HEADER_SEARCH_ROWS), roles) for name in sheets}
    if not sheets or sum(map(roles.satisfied_by, headers.values())) > 1:
        raise FireOpsError(f"{path} has the sheets {names}: choose one with {option('layer', 'NAME')}")
    best = max(headers, key=lambda name: roles.rate(headers[name]))
    if not headers[best]:
        raise FireOpsError(f"{path} is empty: export it again")
    return pd.DataFrame(rows(best), dtype="str")


def _read_delimited(path: Path, roles: Roles) -> pd.DataFrame:
    text = _read_text(path, roles.format.encoding).replace("\0", "").lstrip("\ufeff")
    if not text.strip():
        raise FireOpsError(f"{path} is empty: export it again")
    separator = _separator(text[:100_000], roles)
    stream = io.StringIO(text, newline=None)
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
    return pd.read_csv(
        stream,
        sep=separator,
        names=range(max(widths)),
        dtype="str",
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )


def _separator(start: str, roles: Roles) -> str:
    def rate(separator: str) -> tuple[int, int]:
        rows = csv.reader(start.splitlines(), delimiter=separator, skipinitialspace=True)
        return roles.rate(_header(rows, roles))

    return max([separator for separator in ",;\t|" if separator in start], key=rate, default=" ")


def _read_text(path: Path, encoding: str | None) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(limits.MAX_TABLE_MB * 10**6 + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FireOpsError(f"{path} cannot be read ({error}): save or download it again") from error
    limits.require_size(path, len(data), limits.MAX_TABLE_MB)
    match = charset_normalizer.from_bytes(
        data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=1.0, enable_fallback=False
    ).best()
    if match is None:
        raise FireOpsError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16, GBK or Windows-1252'}: "
            f"save it as UTF-8 CSV, or set {option('encoding', 'NAME')}"
        )
    return str(match)
