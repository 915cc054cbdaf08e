"""Published files on disk or object storage, each day whole or not at all.

A day is `<product>/<year>/<day>.<suffix>` for each of its files. It exists once its record, `<day>.json`, does:
that is written last, and holds the provenance and a checksum of every file. A product without days, such as
the grid, is `<product>/<product>.<suffix>`.
"""

import hashlib
import json
import posixpath
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from typing import Any, TypeVar

import fsspec

from fire_ops.errors import FireOpsError

FORMAT_VERSION = 1

Key = TypeVar("Key", date, None)
Provenance = dict[str, str | int]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def fingerprint(*parts: Any) -> str:
    """Return a digest of anything that JSON can hold."""
    return checksum(json.dumps(parts, sort_keys=True, default=str).encode())


@dataclass(frozen=True)
class Record:
    recipe: str
    """A fingerprint of all that the files were made from."""
    checksums: dict[str, str]
    provenance: Provenance
    published_utc: str

    @property
    def digest(self) -> str:
        """A fingerprint of the content: what is made from it is current for as long as this stays."""
        return "".join(self.checksums[suffix] for suffix in sorted(self.checksums))


class Store:
    """One region's products, under a path or any URL that fsspec opens."""

    def __init__(self, url: str) -> None:
        self.url = url
        try:
            self.fs, self.root = fsspec.url_to_fs(url)
        except (ValueError, ImportError) as error:
            raise FireOpsError(
                f"Cannot open the store ({error}): correct `store` in the region file."
            ) from None
        self._marker = f"{self.root}/store.json"
        if self.fs.exists(self._marker):
            version = json.loads(self.fs.cat_file(self._marker))["format_version"]
            if version > FORMAT_VERSION:
                raise FireOpsError(
                    f"The store {self.root} has format {version}, and this fire_ops reads up to "
                    f"{FORMAT_VERSION}: upgrade fire_ops."
                )

    def path(self, product: str, day: date | None, suffix: str) -> str:
        stem = f"{day.year}/{day}" if day else product
        return f"{self.root}/{product}/{stem}.{suffix}"

    def publish(
        self, product: str, day: date | None, files: Mapping[str, bytes], recipe: str, provenance: Provenance
    ) -> None:
        if not self.fs.exists(self._marker):
            self.write(self._marker, json.dumps({"format_version": FORMAT_VERSION}).encode())
        checksums = {suffix: checksum(content) for suffix, content in files.items()}
        standing = self._record(product, day)
        if standing and standing.checksums != checksums:
            # A crash must not leave the old record to vouch for a mix of old and new files.
            self.withdraw(product, day)
        for suffix, content in files.items():
            self.write(self.path(product, day, suffix), content)
        record = Record(recipe, checksums, provenance, datetime.now(UTC).isoformat(timespec="seconds"))
        self.write(self.path(product, day, "json"), json.dumps(asdict(record), indent=1).encode())

    def withdraw(self, product: str, day: date | None) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.path(product, day, "json"))

    def records(self, product: str, days: Iterable[Key]) -> dict[Key, Record]:
        """Return the records of those days that are published and have all their files."""
        paths = {day: self.path(product, day, "json") for day in days}
        present = {
            path for folder in set(map(posixpath.dirname, paths.values())) for path in self._list(folder)
        }
        found = {day: self._record(product, day) for day, path in paths.items() if path in present}
        return {
            day: record
            for day, record in found.items()
            if record and all(self.path(product, day, suffix) in present for suffix in record.checksums)
        }

    def days(self, product: str) -> list[date]:
        """Return every day that has a record, in order."""
        paths = self.fs.glob(f"{self.root}/{product}/*/????-??-??.json")
        return sorted(date.fromisoformat(posixpath.basename(path)[:10]) for path in paths)

    def read(self, product: str, day: date | None, suffix: str) -> bytes:
        """Return a published file. A damaged one is withdrawn, so that the next run makes it again."""
        record = self._record(product, day)
        if record and (content := self._verified(product, day, suffix, record)) is not None:
            return content
        self.withdraw(product, day)
        days = f"{day} {day}" if day else "FROM TO"
        raise FireOpsError(
            f"{self.path(product, day, suffix)} is missing or damaged: run `fire-ops backfill {days}`."
        )

    def intact(self, product: str, day: date | None, record: Record) -> bool:
        return all(self._verified(product, day, suffix, record) is not None for suffix in record.checksums)

    def write(self, path: str, content: bytes) -> None:
        """Replace one file, so that a reader sees either the old content or the new."""
        folder, name = posixpath.split(path)
        draft = f"{folder}/.{name}.{uuid.uuid4().hex}.part"
        self.fs.makedirs(folder, exist_ok=True)
        try:
            self.fs.pipe_file(draft, content)
            self.fs.mv(draft, path)
        except OSError as error:
            with suppress(FileNotFoundError):
                self.fs.rm_file(draft)
            raise FireOpsError(f"Cannot write {path} ({error}): check its free space and rights.") from error

    def _verified(self, product: str, day: date | None, suffix: str, record: Record) -> bytes | None:
        try:
            content = self.fs.cat_file(self.path(product, day, suffix))
        except FileNotFoundError:
            return None
        return content if checksum(content) == record.checksums.get(suffix) else None

    def _record(self, product: str, day: date | None) -> Record | None:
        try:
            return Record(**json.loads(self.fs.cat_file(self.path(product, day, "json"))))
        except (FileNotFoundError, ValueError, TypeError):  # a damaged record publishes nothing
            return None

    def _list(self, folder: str) -> list[str]:
        try:
            return self.fs.ls(folder, detail=False, refresh=True)
        except FileNotFoundError:
            return []
