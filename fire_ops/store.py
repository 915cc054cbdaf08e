"""Published files on disk or object storage, each day whole or not at all.

A day is `<product>/<year>/<day>.<suffix>` for each of its files. It exists once its record, `<day>.json`, does:
that is written last, and holds the provenance and a checksum of every file. A product without days, such as
the grid, is `<product>/<product>.<suffix>`.
"""

import hashlib
import json
import posixpath
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, TypeVar

import fsspec
from filelock import FileLock

from fire_ops import home
from fire_ops.errors import FireOpsError, OutageError

FORMAT_VERSION = 1
S3_OPTIONS = {
    "use_listings_cache": False,  # other workers write too
    "max_concurrency": 1,  # or each read first asks for the file's size
}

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


@contextmanager
def _reaching(place: str) -> Iterator[None]:
    try:
        yield
    except OutageError:
        raise
    except Exception as error:  # each kind of storage has errors of its own
        raise OutageError(
            f"The store failed at {place} ({error}): check that it runs, and its free space and rights. "
            "Then run again: finished days are kept."
        ) from error


class Store:
    """One region's products, under a path or any URL that fsspec opens."""

    def __init__(self, url: str) -> None:
        self.url = url
        try:
            self.fs, self.root = fsspec.url_to_fs(url, **(S3_OPTIONS if url.startswith("s3://") else {}))
        except (ValueError, ImportError) as error:
            raise FireOpsError(
                f"Cannot open the store ({error}): correct `store` in the region file, or FIRE_OPS_STORE. "
                "S3 needs the extra `production`."
            ) from None
        self._marker = f"{self.root}/store.json"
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
        with_record = {**files, "json": json.dumps(vars(record), indent=1).encode()}
        contents = {self.path(product, day, suffix): content for suffix, content in with_record.items()}
        standing = self._record(product, day)
        if not standing or standing.checksums == checksums:
            for path, content in contents.items():
                self.write(path, content)
            return
        # The old day stands until all of the new one has found room. Its record goes first, or after a crash
        # it would vouch for a mix of both.
        with self._drafts(contents) as drafts, self._replacing(product):
            self.withdraw(product, day)
            for path, draft in drafts.items():
                self.fs.mv(draft, path)

    def withdraw(self, product: str, day: date | None) -> None:
        with _reaching(path := self.path(product, day, "json")), suppress(FileNotFoundError):
            self.fs.rm_file(path)

    def records(self, product: str, days: Iterable[Key]) -> dict[Key, Record]:
        """Return the records of those days that are published and have all their files."""
        paths = {day: self.path(product, day, "json") for day in days}
        with self._replacing(product):
            folders = set(map(posixpath.dirname, paths.values()))
            present = {path for folder in folders for path in self._list(folder)}
            contents = self.fetch(present.intersection(paths.values()))
        found = {day: _parse(contents.get(path)) for day, path in paths.items()}
        return {
            day: record
            for day, record in found.items()
            if record and all(self.path(product, day, suffix) in present for suffix in record.checksums)
        }

    def days(self, product: str) -> list[date]:
        """Return every day that has a record, in order."""
        paths = self.matching(f"{self.root}/{product}/*/????-??-??.json")
        return sorted(date.fromisoformat(posixpath.basename(path)[:10]) for path in paths)

    def read(self, product: str, day: date | None, suffix: str) -> bytes:
        """Return a published file. A damaged one is withdrawn, so that the next run makes it again."""
        if (content := self._verified(product, day, suffix)) is not None:
            return content
        with self._replacing(product):  # another run may have been in the middle of replacing it
            if (content := self._verified(product, day, suffix)) is not None:
                return content
            self.withdraw(product, day)
        days = f"{day} {day}" if day else "FROM TO"
        raise FireOpsError(
            f"{self.path(product, day, suffix)} is missing or damaged: run `fire-ops backfill {days}`."
        )

    def intact(self, product: str, day: date | None, record: Record) -> bool:
        """Tell whether a day's files are those of `record`, or of one that has replaced it since."""
        if self._match(product, day, record):
            return True
        with self._replacing(product):
            newest = self._record(product, day)
            return newest is not None and self._match(product, day, newest)

    def write(self, path: str, content: bytes) -> None:
        """Replace one file, so that a reader sees either the old content or the new."""
        if self.fs.async_impl:  # an object store, where an upload appears whole or not at all
            with _reaching(path):
                self.fs.pipe_file(path, content)
        else:
            with self._drafts({path: content}) as drafts:
                self.fs.mv(drafts[path], path)

    def fetch(self, paths: Collection[str]) -> dict[str, bytes]:
        """Return the content of those files that exist. An object store sends them side by side."""
        with _reaching(self.root):
            found = self.fs.cat_ranges(list(paths), None, None, on_error="return") if paths else []
            for result in found:
                if isinstance(result, Exception) and not isinstance(result, FileNotFoundError):
                    raise result
        return {path: result for path, result in zip(paths, found, strict=True) if isinstance(result, bytes)}

    def matching(self, pattern: str) -> list[str]:
        with _reaching(self.root):
            return sorted(self.fs.glob(pattern))

    def files(self) -> list[str]:
        with _reaching(self.root):
            return [path for path in self.fs.find(self.root) if not path.endswith(".part")]

    def exists(self, path: str) -> bool:
        with _reaching(path):
            return self.fs.exists(path)

    def _check_format(self) -> bool:
        """Refuse a store that this version may not understand, and tell whether there is one yet."""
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
        return True

    @contextmanager
    def _drafts(self, contents: Mapping[str, bytes]) -> Iterator[dict[str, str]]:
        """Write hidden files beside their paths, and remove them if the block fails."""
        ending = f"{uuid.uuid4().hex}.part"
        drafts = {path: "{}/.{}.{}".format(*posixpath.split(path), ending) for path in contents}
        with _reaching(next(iter(contents))):
            try:
                for path, draft in drafts.items():
                    self.fs.makedirs(posixpath.dirname(path), exist_ok=True)
                    self.fs.pipe_file(draft, contents[path])
                yield drafts
            except OSError:
                for draft in drafts.values():
                    with suppress(OSError):
                        self.fs.rm_file(draft)
                raise

    def _replacing(self, product: str) -> FileLock:
        """Held while a day's files are swapped, so that no run takes that moment for a missing day."""
        return home.lock(posixpath.basename(self.root), f"{product}-swap")

    def _match(self, product: str, day: date | None, record: Record) -> bool:
        expected = {self.path(product, day, suffix): digest for suffix, digest in record.checksums.items()}
        return expected == {path: checksum(content) for path, content in self.fetch(expected).items()}

    def _verified(self, product: str, day: date | None, suffix: str) -> bytes | None:
        paths = [self.path(product, day, each) for each in ("json", suffix)]
        found = self.fetch(paths)
        record, content = _parse(found.get(paths[0])), found.get(paths[1])
        return (
            content
            if record and content is not None and checksum(content) == record.checksums.get(suffix)
            else None
        )

    def _record(self, product: str, day: date | None) -> Record | None:
        path = self.path(product, day, "json")
        return _parse(self.fetch([path]).get(path))

    def _list(self, folder: str) -> list[str]:
        with _reaching(folder), suppress(FileNotFoundError):
            return self.fs.ls(folder, detail=False)
        return []


def _parse(content: bytes | None) -> Record | None:
    try:
        return Record(**json.loads(content)) if content else None
    except (ValueError, TypeError):  # a damaged record publishes nothing
        return None
