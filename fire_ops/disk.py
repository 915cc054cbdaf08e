"""Local files that appear whole or not at all, and outlast a power cut."""

import errno
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a draft of the same name, which takes the target's place only if the block succeeds."""
    make_folder(target.parent)
    with tempfile.TemporaryDirectory(".part", ".", target.parent) as scratch:
        yield (draft := Path(scratch, target.name))
        sync(draft)
        put_in_place({target: draft})


def put_in_place(drafts: Mapping[Path, Path]) -> None:
    """Replace each target with its synced draft, in order. Every local file is published by this."""
    for target, draft in drafts.items():
        draft.replace(target)
    for folder in {target.parent for target in drafts}:
        sync(folder)


def write_synced(path: str, content: bytes) -> None:
    """Write a draft and wait until it is on the disk, in few system calls: each one lets other threads cut in."""
    descriptor, rest = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666), memoryview(content)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Make a folder and its parents, if need be, so that they outlast a power cut."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def sync(path: Path) -> None:
    """Wait until a file's content, or the names in a folder, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network shares cannot sync a folder
            raise
    finally:
        os.close(descriptor)
