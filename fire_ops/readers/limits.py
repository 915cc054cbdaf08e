"""Size limits on users' tables and vector files, set above real use so that a wrong file fails at once."""

import re
import zipfile
from pathlib import Path

from fire_ops.errors import FireOpsError

MAX_TABLE_MB = 500
MAX_TABLE_CELLS = 60_000_000
MAX_VECTOR_MB = 4_000


def require_size(path: Path, size_bytes: int, limit_mb: int) -> None:
    """Refuse a file that is larger than a limit."""
    if size_bytes > limit_mb * 1e6:
        raise FireOpsError(
            f"{path} holds more than the limit of {limit_mb:,} MB: cut it to the region and years needed"
        )


def require_file(path: Path, limit_mb: int) -> None:
    """Refuse a file that is absent, empty or too large. An archive counts as its unpacked contents."""
    try:
        size_bytes = path.stat().st_size
        if path.suffix.lower() in {".zip", ".kmz", ".xlsx", ".xlsm"} and size_bytes:
            with zipfile.ZipFile(path) as archive:
                size_bytes = sum(member.file_size for member in archive.infolist())
    except OSError as error:
        raise FireOpsError(f"{path} cannot be opened ({error.strerror}): check the path") from error
    except zipfile.BadZipFile as error:
        raise FireOpsError(
            f"{path} is damaged, or is not a {path.suffix} file: save or download it again"
        ) from error
    if size_bytes == 0 and path.is_file():
        raise FireOpsError(f"{path} is empty: export it again")
    require_size(path, size_bytes, limit_mb)


def require_cells(path: Path, rows: int, columns: int) -> None:
    """Refuse a table with too many cells."""
    if rows * columns > MAX_TABLE_CELLS:
        raise FireOpsError(
            f"{path} has {rows:,} rows of {columns:,} columns, more than the limit of "
            f"{MAX_TABLE_CELLS:,} cells: remove the rows and columns that are not needed"
        )


def require_whole_download(file: Path, name: Path) -> None:
    """Refuse JSON that an ArcGIS server cut off. It says so before or after the features."""
    reach = 200_000
    require_file(file, MAX_VECTOR_MB)
    with file.open("rb") as stream:
        ends = stream.read(reach)
        stream.seek(max(file.stat().st_size - reach, 0))
        ends += stream.read()
    if re.search(rb'"exceededTransferLimit"\s*:\s*true', ends):
        raise FireOpsError(
            f"{name} is a truncated download (exceededTransferLimit): the server sent only its first features, "
            "so export the whole layer as a file"
        )
