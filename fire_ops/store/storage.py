"""Whole files on a disk or an object store, with any fault as an `OutageError`."""

import os
import posixpath
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from fire_ops import disk
from fire_ops.credentials import credentials_of, redact, without_credentials
from fire_ops.errors import FireOpsError, OutageError

S3_OPTIONS = {
    "use_listings_cache": False,  # other workers write too
    "max_concurrency": 1,  # or each read first asks for the file's size
}
REQUESTS_AT_ONCE = 32
MOST_REMEMBERED = 100_000

_remembered: dict[tuple[str, str], bytes] = {}
"""Small files by path and ETag. Each step of a run and each tick of a sensor reads years of the same records."""


class _Disk(LocalFileSystem):
    """For paths that are already absolute. fsspec spends most of a small file's time on tidying its path."""

    def cat_file(self, path: str, start: None = None, end: None = None) -> bytes:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()

    def pipe_file(self, path: str, value: bytes) -> None:
        disk.write_synced(path, value)

    def ls(self, path: str, detail: bool = False, **options: Any) -> list[Any]:
        if detail:
            return super().ls(path, detail, **options)
        return [f"{path}/{name}" for name in os.listdir(path)]  # noqa: PTH208


class Storage:
    """Reads and replaces whole files under a path or URL."""

    def __init__(self, url: str) -> None:
        self.url, self._redact = without_credentials(url), partial(redact, url=url)
        """`url` and `root` can be shown: neither holds credentials."""
        with self._reaching(self.url):  # some kinds of storage log in at once
            try:
                self.fs, self.root = fsspec.url_to_fs(url, **(S3_OPTIONS if url.startswith("s3://") else {}))
            except (ValueError, ImportError) as error:
                raise FireOpsError(
                    f"Cannot open the store ({self._redact(str(error))}): correct `store` in the region file, or "
                    "FIRE_OPS_STORE. S3 needs the extra `production`."
                ) from None
        if any(secret in self.root for secret in credentials_of(url)):
            raise FireOpsError(
                f"The store {self.url} takes no credentials in its URL: give them in the environment, such as "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        self.is_local = isinstance(self.fs, LocalFileSystem)
        self.fs = _Disk() if self.is_local else self.fs
        self.at_once = REQUESTS_AT_ONCE if self.fs.async_impl else 1
        """How many files to ask for together, since each request to an object store takes tens of milliseconds."""

    def write(self, path: str, content: bytes) -> None:
        """Replace one file, so that a reader sees either the old content or the new."""
        self._write_all({path: content})

    @contextmanager
    def rewriting(self, path: str) -> Iterator[tuple[BinaryIO, Path]]:
        """Yield a large file to read, and a local draft that replaces it if the block succeeds."""
        with self._reaching(path), self.fs.open(path, "rb") as old:
            if self.is_local:
                with disk.replacing(Path(path)) as draft:
                    yield old, draft
            else:
                with tempfile.TemporaryDirectory() as folder:
                    yield old, (draft := Path(folder, "draft"))
                    self.write(path, draft.read_bytes())

    def fetch(self, paths: Collection[str]) -> dict[str, bytes]:
        """Return the content of those files that exist. An object store sends them side by side."""
        with self._reaching(self.root):
            found = self.fs.cat_ranges(list(paths), None, None, on_error="return") if paths else []
            for result in found:
                if isinstance(result, Exception) and not isinstance(result, FileNotFoundError):
                    raise result
        return {path: result for path, result in zip(paths, found, strict=True) if isinstance(result, bytes)}

    def fetch_small(self, listed: Mapping[str, str | None]) -> dict[str, bytes]:
        """Fetch files of a `listing`, except those that were fetched before and have not changed."""
        if len(_remembered) > MOST_REMEMBERED:
            _remembered.clear()
        known = {
            path: content for path, tag in listed.items() if tag and (content := _remembered.get((path, tag)))
        }
        fetched = self.fetch([path for path in listed if path not in known])
        _remembered.update(
            {(path, tag): content for path, content in fetched.items() if (tag := listed[path])}
        )
        return known | fetched

    def listing(self, folder: str) -> dict[str, str | None]:
        """Return a folder's files, each with its ETag if the storage has them."""
        with self._reaching(folder), suppress(FileNotFoundError, NotADirectoryError):
            if self.fs.async_impl:
                return {entry["name"]: entry.get("ETag") for entry in self.fs.ls(folder, detail=True)}
            return dict.fromkeys(self.fs.ls(folder, detail=False))
        return {}

    def remove(self, path: str) -> None:
        with self._reaching(path), suppress(FileNotFoundError):
            self.fs.rm_file(path)
            if self.is_local:
                disk.sync(Path(path).parent)

    def matching(self, pattern: str) -> list[str]:
        with self._reaching(self.root):
            return sorted(self.fs.glob(pattern))

    def files(self) -> list[str]:
        with self._reaching(self.root):
            return [
                path for path in self.fs.find(self.root) if ".part/" not in f"{path.removeprefix(self.root)}/"
            ]

    def size(self, path: str) -> int:
        with self._reaching(path):
            return self.fs.size(path)

    def exists(self, path: str) -> bool:
        with self._reaching(path):
            return self.fs.exists(path)

    @contextmanager
    def _reaching(self, place: str) -> Iterator[None]:
        try:
            yield
        except (FireOpsError, OutageError):
            raise
        except Exception as error:  # each kind of storage has errors of its own
            raise OutageError(
                f"The store failed at {place} ({self._redact(str(error))}): check that it runs, and its free space "
                "and rights. Then run again: finished days are kept."
            ) from None  # Dagster would log the cause unredacted

    def _write_all(self, contents: Mapping[str, bytes]) -> None:
        if self.fs.async_impl:  # an object store, where an upload appears whole or not at all
            for path, content in contents.items():
                with self._reaching(path):
                    self.fs.pipe_file(path, content)
        elif contents:
            with self._drafts(contents) as drafts:
                self._put_in_place(drafts)

    def _put_in_place(self, drafts: Mapping[str, str]) -> None:
        if self.is_local:
            disk.put_in_place({Path(path): Path(draft) for path, draft in drafts.items()})
        else:
            for path, draft in drafts.items():
                self.fs.mv(draft, path)

    def _make_folder(self, folder: str) -> None:
        if self.is_local:
            disk.make_folder(Path(folder))
        else:
            self.fs.makedirs(folder, exist_ok=True)

    @contextmanager
    def _drafts(self, contents: Mapping[str, bytes]) -> Iterator[dict[str, str]]:
        """Write hidden files beside their paths, and remove them if the block fails."""
        ending = f"{uuid.uuid4().hex}.part"
        drafts = {path: "{}/.{}.{}".format(*posixpath.split(path), ending) for path in contents}
        with self._reaching(next(iter(contents))):
            try:
                for folder in set(map(posixpath.dirname, drafts)):
                    self._make_folder(folder)
                for path, draft in drafts.items():
                    self.fs.pipe_file(draft, contents[path])
                yield drafts
            except OSError:
                for draft in drafts.values():
                    with suppress(OSError):
                        self.fs.rm_file(draft)
                raise
