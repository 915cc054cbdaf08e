"""Zipped and gzipped files, unpacked so that every reader sees ordinary files."""

import gzip
import lzma
import math
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from fire_ops.errors import FireOpsError, is_disk_full
from fire_ops.readers import limits

ARCHIVE_SUFFIXES = {".zip", ".kmz", ".ovkmz", ".gz"}
FOREIGN_ARCHIVE_SUFFIXES = {".rar", ".7z"}
MAX_MEMBERS = 20_000
MAX_NESTED_ARCHIVES = 10
CHUNK_BYTES = 2**20
UTF_8_FLAG = 0x800
NAME_ENCODINGS = ["utf_8", "gb18030", "cp437"]


class Member(NamedTuple):
    """A file to read, which may have come out of an archive."""

    file: Path
    """Where to read it."""
    name: Path
    """What to call it, such as `download.zip/2021/fires.csv`."""


@contextmanager
def unpacked(path: Path, limit_mb: int) -> Iterator[list[Member]]:
    """Every file in an archive, sorted, through all its folders and inner archives. They last for the block.

    A path that is no archive is its own only member. The limit is on all that is unpacked, taken together.
    """
    limits.require_file(path, limit_mb)
    with tempfile.TemporaryDirectory() as folder:
        yield list(_Unpacker(path, limit_mb, Path(folder)).members(Member(path, path)))


class _Unpacker:
    def __init__(self, path: Path, limit_mb: int, folder: Path) -> None:
        self._path, self._limit_mb, self._folder = path, limit_mb, folder
        self._count = self._size_bytes = 0

    def members(self, outer: Member, depth: int = 0) -> Iterator[Member]:
        suffix = outer.file.suffix.lower()
        if suffix in FOREIGN_ARCHIVE_SUFFIXES:
            raise FireOpsError(f"{outer.name} is a {suffix} archive: unpack it, or pack it again as a zip")
        if suffix not in ARCHIVE_SUFFIXES:
            yield outer
            return
        if depth == MAX_NESTED_ARCHIVES:
            raise FireOpsError(f"{self._path} nests more than the limit of {depth} archives: unpack it")
        # GDAL knows a FileGDB by its folder's name, which grid.gdb.zip may hold only as its own.
        (folder := Path(tempfile.mkdtemp(dir=self._folder), outer.file.stem)).mkdir()
        try:
            inner = self._gunzip(outer, folder) if suffix == ".gz" else self._unzip(outer, folder)
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError) as error:
            if is_disk_full(error):
                raise
            reason = "it has a password" if "password" in str(error) else error
            raise FireOpsError(
                f"{outer.name} cannot be unpacked ({reason}): unpack it yourself, or download it again"
            ) from error
        for member in inner:
            yield from self.members(member, depth + 1)

    def _unzip(self, outer: Member, folder: Path) -> list[Member]:
        with zipfile.ZipFile(outer.file) as archive:
            entries = archive.infolist()
            self._admit(len(entries), sum(entry.file_size for entry in entries))
            _mend_names(entries)
            files = {Path(archive.extract(entry, folder)) for entry in entries if not entry.is_dir()}
        # macOS keeps its metadata in names that start with a dot, and Excel its locks in those with ~$.
        files = {file for file in files if not file.name.startswith((".", "~$"))}
        return [Member(file, outer.name / file.relative_to(folder)) for file in sorted(files)]

    def _gunzip(self, outer: Member, folder: Path) -> list[Member]:
        with gzip.open(outer.file) as packed, (file := folder / outer.file.stem).open("wb") as target:
            while chunk := packed.read(CHUNK_BYTES):
                self._admit(0, len(chunk))
                target.write(chunk)
        return [Member(file, outer.name)]

    def _admit(self, count: int, size_bytes: int) -> None:
        self._count += count
        self._size_bytes += size_bytes
        limits.require_size(self._path, self._size_bytes, self._limit_mb)
        if self._count > MAX_MEMBERS:
            raise FireOpsError(
                f"{self._path} holds more than the limit of {MAX_MEMBERS:,} files: pack only those needed"
            )


def _mend_names(entries: list[zipfile.ZipInfo]) -> None:
    """A name may become a line's. Windows and macOS state no encoding, which `zipfile` takes for DOS's."""
    unstated = [entry for entry in entries if not entry.flag_bits & UTF_8_FLAG]
    names = "\0".join(entry.orig_filename.partition("\0")[0] for entry in unstated).encode("cp437")
    text = str(charset_normalizer.from_bytes(names, cp_isolation=NAME_ENCODINGS, threshold=math.inf).best())
    for entry, name in zip(unstated, text.split("\0"), strict=False):
        entry.filename = name
    for entry in entries:
        entry.filename = entry.filename.replace("\\", "/")
