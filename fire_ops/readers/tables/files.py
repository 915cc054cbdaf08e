"""CSV files, workbooks and JSON lists as sheets of text cells, also inside archives."""

import csv
import io
import json
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fire_ops.errors import FireOpsError
from fire_ops.readers import limits
from fire_ops.readers.containers import Member, unpacked
from fire_ops.readers.roles import Roles
from fire_ops.readers.tables.headers import Rows, find_header
from fire_ops.readers.tables.sheets import Sheet
from fire_ops.readers.text import decode
from fire_ops.readers.vectors.files import VECTOR_SUFFIXES
from fire_ops.readers.vectors.wkt import holds_wkt

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".asc", ".dat"}
HEADER_SEARCH_ROWS = 50
HEADER_SEARCH_CHARACTERS = 100_000
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GEOMETRY_KEY = re.compile(rb'"(features|geometry|geometries|coordinates)"\s*:')


def contents(path: Path) -> set[str]:
    """Whether a file or an archive holds a `table`, a `vector` file, both or neither."""
    if path.suffix.lower() != ".zip" and ".json" not in path.name.lower()[-8:]:
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        return {"table" if suffix in WORKBOOK_SUFFIXES | TEXT_SUFFIXES and not holds_wkt(path) else "vector"}
    with _members(path) as members:
        return {kind for member in members if (kind := _kind(member.file))}


def is_table(path: Path) -> bool:
    """Tell whether a file holds tables and nothing else."""
    return contents(path) == {"table"}


def read_sheets(path: Path, roles: Roles) -> list[Sheet]:
    """The tables in a file or an archive that are not empty. The roles tell their headers and separators."""
    with _members(path) as members:
        members = [
            member for member in members if path.suffix.lower() != ".zip" or _kind(member.file) == "table"
        ]
        limits.require_size(path, sum(member.file.stat().st_size for member in members), limits.MAX_TABLE_MB)
        return [sheet for member in members for sheet in _read_member(member, roles) if sheet.header.names]


def cell_text(value: object) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _members(path: Path) -> AbstractContextManager[list[Member]]:
    """An archive of nothing but tables has their lower limit, so that it is refused before it is unpacked."""
    names = [path.name.removesuffix(".gz")]
    if path.suffix.lower() == ".zip":
        limits.require_file(path, limits.MAX_VECTOR_MB)
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    only_tables = {Path(name).suffix.lower() for name in names} <= {"", *WORKBOOK_SUFFIXES, *TEXT_SUFFIXES}
    return unpacked(path, limits.MAX_TABLE_MB if only_tables else limits.MAX_VECTOR_MB)


def _kind(file: Path) -> str | None:
    suffix = file.suffix.lower()
    if suffix == ".json":
        with file.open("rb") as stream:
            return "vector" if _GEOMETRY_KEY.search(stream.read(HEADER_SEARCH_CHARACTERS)) else "table"
    if suffix in WORKBOOK_SUFFIXES | TEXT_SUFFIXES:
        return "vector" if holds_wkt(file) else "table"
    return "vector" if suffix in VECTOR_SUFFIXES else None


def _read_member(member: Member, roles: Roles) -> Iterator[Sheet]:
    suffix = member.file.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        yield from _read_workbook(member, roles)
    else:
        if suffix == ".json":
            limits.require_whole_download(member.file, member.name)
        read = _read_json if suffix == ".json" else _read_delimited
        yield read(member.name, _read_text(member, roles.format.encoding), roles)


def _tidy_rows(rows: Iterable[list[str]]) -> Rows:
    return [[unicodedata.normalize("NFC", cell.strip()) for cell in row] for row in rows]


def _read_workbook(member: Member, roles: Roles) -> Iterator[Sheet]:
    """A hidden sheet is read only if it is the chosen one."""
    limits.require_file(member.file, limits.MAX_TABLE_MB)
    try:
        with CalamineWorkbook.from_path(member.file) as book:
            sheets = [
                book.get_sheet_by_name(sheet.name, load_merged_cells=True)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible or sheet.name == roles.format.layer
            ]
    except CalamineError as error:
        raise FireOpsError(
            f"{member.name} cannot be read as a workbook ({error}): open it, and save it again as XLSX"
        ) from error
    for sheet in sheets:
        limits.require_cells(member.name, sheet.total_height, sheet.total_width)
        top = _tidy_rows(_sheet_rows(sheet, HEADER_SEARCH_ROWS))
        yield Sheet(member.name, sheet.name, top, find_header(top, roles), partial(_sheet_cells, sheet))


def _sheet_cells(sheet: CalamineSheet) -> pd.DataFrame:
    return pd.DataFrame(_sheet_rows(sheet), dtype="str")


def _sheet_rows(sheet: CalamineSheet, count: int | None = None) -> Rows:
    rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=count)]
    # A cell merged downwards, such as a line's name beside its towers, belongs to each of those rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _read_json(path: Path, text: str, roles: Roles) -> Sheet:
    """A list of records, alone or as a value of the outermost object. Numbers stay as they are written."""
    try:
        document = json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise FireOpsError(f"{path} is not valid JSON ({error}): download it again") from error
    lists = document.values() if isinstance(document, dict) else [document]
    records = [item for value in lists if isinstance(value, list) for item in value if isinstance(item, dict)]
    names = list(dict.fromkeys(name for record in records for name in record))
    limits.require_cells(path, len(records), len(names))
    rows = [names, *([cell_text(record.get(name)) for name in names] for record in records)]
    top = _tidy_rows([names])
    return Sheet(path, None, top, find_header(top, roles), partial(pd.DataFrame, rows, dtype="str"))


def _read_delimited(path: Path, text: str, roles: Roles) -> Sheet:
    """The separator is the one that gives the most convincing header."""
    start = io.StringIO(text[:HEADER_SEARCH_CHARACTERS], newline=None).read().rstrip(" ,;\t\n")
    readings = []
    for separator in [separator for separator in ",;\t|" if separator in start] or [" "]:
        rows = csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=True)
        top = _tidy_rows(islice(rows, HEADER_SEARCH_ROWS))
        load = partial(_delimited_cells, path, text, separator)
        readings.append(Sheet(path, None, top, find_header(top, roles), load))
    return max(readings, key=lambda sheet: sheet.header.rating)


def _delimited_cells(path: Path, text: str, separator: str) -> pd.DataFrame:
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


def _read_text(member: Member, encoding: str | None) -> str:
    path = member.name
    try:
        data = member.file.read_bytes()
    except OSError as error:
        raise FireOpsError(f"{path} cannot be read ({error.strerror}): check the path") from error
    if data.startswith(_WORKBOOK_STARTS):
        raise FireOpsError(
            f"{path} is a workbook or a zip, and not text: end its name in .xlsx, .xls or .zip"
        )
    return decode(data, path, encoding).replace("\0", "").lstrip("\ufeff")
