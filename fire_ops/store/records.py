"""Published files on disk or object storage, each day whole or not at all.

A day is `<product>/<year>/<day>.<suffix>` for each of its files. It exists once its record, `<day>.json`, does:
that is written last, and holds the provenance and a checksum of every file. A product without days, such as
the grid, is `<product>/<product>.<suffix>`.
"""

import fnmatch
import hashlib
import json
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from filelock import FileLock

from fire_ops import home
from fire_ops.errors import FireOpsError
from fire_ops.store.storage import Storage
from fire_ops.threads import in_threads

FORMAT_VERSION = 2
"""Of the store as a whole. Version 2 has line risk in Parquet and features in NetCDF-4, beside any older days."""
MARKER = "store.json"
DAYS_IN_FLIGHT = 32
CHECKING_THREADS = 2
"""One hashes while the other reads."""

Key = TypeVar("Key", date, None)
Provenance = dict[str, str | int]


def checksum(content: bytes) -> str:
    """Return the hash by which a record knows a file."""
    return hashlib.sha256(content).hexdigest()[:32]


def fingerprint(*parts: Any) -> str:
    """Return a digest of anything that JSON can hold."""
    return checksum(json.dumps(parts, sort_keys=True, default=str).encode())


@dataclass(frozen=True)
class Record:
    """What publishes a day or a layer: its recipe, checksums and provenance."""

    recipe: str
    """A fingerprint of all that the files were made from."""
    checksums: dict[str, str]
    provenance: Provenance
    published_utc: str

    @property
    def digest(self) -> str:
        """A fingerprint of the content: what is made from it is current for as long as this stays."""
        return "".join(self.checksums[suffix] for suffix in sorted(self.checksums))


class _Look(NamedTuple):
    """One reading of a file and of its day's record."""

    content: bytes
    listed_checksum: str | None
    """None unless both were there, and the record lists the file."""

    @property
    def is_sound(self) -> bool:
        return checksum(self.content) == self.listed_checksum


class Store(Storage):
    """One region's products, under a path or any URL that fsspec opens."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._marker = f"{self.root}/{MARKER}"
        self._marked = self._check_format()

    def path(self, product: str, day: date | None, suffix: str) -> str:
        stem = f"{day.year}/{day}" if day else product
        return f"{self.root}/{product}/{stem}.{suffix}"

    def publish(
        self, product: str, day: date | None, files: Mapping[str, bytes], recipe: str, provenance: Provenance
    ) -> None:
        if not self._marked:
            self.write(self._marker, json.dumps({"format_version": FORMAT_VERSION}).encode())
            self._marked = True
        checksums = {suffix: checksum(content) for suffix, content in files.items()}
        record = Record(recipe, checksums, provenance, datetime.now(UTC).isoformat(timespec="seconds"))
        contents = {self.path(product, day, suffix): content for suffix, content in files.items()}
        last = {self.path(product, day, "json"): json.dumps(vars(record), indent=1).encode()}
        old = self._record(product, day)
        if not old:
            self._write_all(contents | last)
            return
        if old.checksums == checksums:
            self._write_all(contents)
            # A reader that found the old files damaged must be done withdrawing them.
            with self._replacing(product):
                pass
            self._write_all(last)
            return
        # The old day stands until all of the new one has found room. Its record goes first, or after a crash
        # it would publish a mix of both.
        with self._drafts(contents | last) as drafts, self._replacing(product):
            self.withdraw(product, day)
            self._put_in_place(drafts)
            for suffix in old.checksums.keys() - checksums.keys():  # or it would pass for part of the new day
                self.remove(self.path(product, day, suffix))

    def publish_days(
        self, product: str, days: Iterable[tuple[date, Mapping[str, bytes], str, Provenance]]
    ) -> None:
        """Publish days as they are made, a few side by side, since each mostly waits for the disk or the network."""
        list(in_threads(lambda day: self.publish(product, *day), days, DAYS_IN_FLIGHT))

    def withdraw(self, product: str, day: date | None) -> None:
        self.remove(self.path(product, day, "json"))

    def records(self, product: str, days: Iterable[Key]) -> dict[Key, Record]:
        """Return the records of those days that are published and have all their files."""
        paths = {day: self.path(product, day, "json") for day in days}
        with self._replacing(product):
            folders = set(map(posixpath.dirname, paths.values()))
            present = {path: tag for folder in folders for path, tag in self.listing(folder).items()}
            contents = self.fetch_small({path: present[path] for path in paths.values() if path in present})
        found = {day: _parse(contents.get(path)) for day, path in paths.items()}
        return {
            day: record
            for day, record in found.items()
            if record and all(self.path(product, day, suffix) in present for suffix in record.checksums)
        }

    def days(self, product: str) -> list[date]:
        """Return every day that has a record, in order."""
        years = fnmatch.filter(self.listing(f"{self.root}/{product}"), "*/[0-9][0-9][0-9][0-9]")
        paths = fnmatch.filter(chain(*map(self.listing, years)), "*/????-??-??.json")
        return sorted(date.fromisoformat(posixpath.basename(path)[:10]) for path in paths)

    def read(self, product: str, day: date | None, suffix: str) -> bytes:
        """Return a published file. A damaged one is withdrawn, so that the next run makes it again."""
        path, first = self.path(product, day, suffix), self._look(product, day, suffix)
        if first.is_sound:
            return first.content
        with self._replacing(product):  # another run may have been in the middle of replacing it
            second = self._look(product, day, suffix)
            if second.is_sound:
                return second.content
            # A read can fail or come short for a while. Only the same wrong bytes, in full, prove damage.
            if second == first and second.listed_checksum and self.size(path) == len(second.content):
                self.withdraw(product, day)
        days = f"{day} {day}" if day else "FROM TO"
        raise FireOpsError(f"{path} is missing or damaged: run `fire-ops backfill {days}`.")

    def read_days(self, product: str, days: Sequence[date], suffix: str) -> Iterator[bytes]:
        """Like `read` for each day, with far less waiting on an object store."""
        records = self.records(product, days)
        for some in _batched(days, self.at_once):
            found = self.fetch(paths := [self.path(product, day, suffix) for day in some])
            for day, path in zip(some, paths, strict=True):
                sound = (
                    day in records
                    and path in found
                    and checksum(found[path]) == records[day].checksums.get(suffix)
                )
                yield found[path] if sound else self.read(product, day, suffix)

    def damaged(self, product: str, records: Mapping[Key, Record]) -> list[Key]:
        """Return the days that are not `intact`, with far less waiting on an object store."""
        batches = ({day: records[day] for day in some} for some in _batched(list(records), DAYS_IN_FLIGHT))
        suspects = chain(*in_threads(partial(self._mismatched, product), batches, CHECKING_THREADS))
        return [day for day in suspects if not self.intact(product, day, records[day])]

    def intact(self, product: str, day: date | None, record: Record) -> bool:
        """Tell whether a day's files are those of `record`, or of one that has replaced it since."""
        if not self._mismatched(product, {day: record}):
            return True
        with self._replacing(product):
            newest = self._record(product, day)
            return newest is not None and not self._mismatched(product, {day: newest})

    def _check_format(self) -> bool:
        """Refuse a store that this version may not understand, and tell whether it is marked as of this format."""
        if (marker := self.fetch([self._marker]).get(self._marker)) is None:
            return False
        try:
            version = int(json.loads(marker)["format_version"])
        except (ValueError, KeyError, TypeError):
            raise FireOpsError(f"{self._marker} is damaged: restore it from a backup.") from None
        if version > FORMAT_VERSION:
            raise FireOpsError(
                f"The store {self.root} has format {version}, and this fire_ops reads up to "
                f"{FORMAT_VERSION}: upgrade fire_ops."
            )
        return version == FORMAT_VERSION

    def _replacing(self, product: str) -> FileLock:
        """Held while a day's files are swapped, so that no run takes that moment for a missing day."""
        return home.lock(posixpath.basename(self.root), f"{product}-swap")

    def _mismatched(self, product: str, records: Mapping[Any, Record]) -> list[Any]:
        listed = {
            day: {self.path(product, day, suffix): digest for suffix, digest in record.checksums.items()}
            for day, record in records.items()
        }
        found = {path: checksum(content) for path, content in self.fetch([*chain(*listed.values())]).items()}
        return [day for day, files in listed.items() if not files.items() <= found.items()]

    def _look(self, product: str, day: date | None, suffix: str) -> _Look:
        found = self.fetch(paths := [self.path(product, day, each) for each in ("json", suffix)])
        record = _parse(found.get(paths[0]))
        listed = record.checksums.get(suffix) if record and paths[1] in found else None
        return _Look(found.get(paths[1], b""), listed)

    def _record(self, product: str, day: date | None) -> Record | None:
        path = self.path(product, day, "json")
        return _parse(self.fetch([path]).get(path))


def _batched(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _parse(content: bytes | None) -> Record | None:
    try:
        return Record(**json.loads(content)) if content else None
    except (ValueError, TypeError):  # a damaged record publishes nothing
        return None
