"""Copy a region from another home folder to the store and the registry in use."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from fire_ops import home
from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.registry.transfer import copy_models
from fire_ops.store import MARKER, Store
from fire_ops.threads import in_threads

UPLOADS_AT_ONCE = 8


def copy_region(pipeline: Pipeline, old_home: Path, old_store: str | None) -> Iterator[str]:
    """Leave the old home as it is, and replace nothing in the new one. Yield what was done."""
    if old_home == home.home():
        raise FireOpsError(f"{old_home} is the home in use: set FIRE_OPS_HOME to the new one.")
    source, target = Store(f"{old_store or old_home / 'data'}/{pipeline.region.name}"), pipeline.store
    if not source.exists(f"{source.root}/{MARKER}"):
        raise FireOpsError(f"There is no store at {source.url}: name the old home folder, or give --store.")
    if pipeline.region.store and (source.url == target.url or os.environ.get("FIRE_OPS_STORE")):
        raise FireOpsError("The region file still has its own `store`: remove it, and give it as --store.")
    yield from copy_models(old_home, pipeline.registry)
    # Downloads come before the days, which are judged by them.
    if (downloads := old_home / "downloads").is_dir():
        shutil.copytree(downloads, home.folder("downloads"), copy_function=_copy_if_new, dirs_exist_ok=True)
        yield "the downloads"
    yield f"{_copy_store(source, target):,} stored files"


def _copy_if_new(old: str, new: str) -> None:
    if not Path(new).exists():
        with replacing(Path(new)) as draft:
            shutil.copy2(old, draft)


def _copy_store(source: Store, target: Store) -> int:
    def names(store: Store) -> set[str]:
        return {path.removeprefix(store.root) for path in store.files()}

    def copy(name: str) -> None:
        for content in source.fetch([source.root + name]).values():
            target.write(target.root + name, content)

    new = sorted(names(source) - names(target))
    for records in (False, True):  # a record publishes its day, so it comes after the files
        list(in_threads(copy, [name for name in new if name.endswith(".json") == records], UPLOADS_AT_ONCE))
    return len(new)
