"""A version's files: their checksum, loading them, and the copy of a champion that outlasts MLflow."""

import json
import pkgutil
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pandas as pd

from fire_ops import home
from fire_ops.disk import replacing
from fire_ops.store import checksum, fingerprint


def kinds() -> dict[str, Any]:
    """Return the catalog's models. They lie above the registry, so like their classes they are found by name."""
    return pkgutil.resolve_name("fire_ops.products.catalog:MODELS")


class Model(Protocol):
    """What the registry asks of a model."""

    def save(self, folder: Path) -> None: ...

    def predict(self, table: pd.DataFrame) -> pd.DataFrame: ...


class Version(NamedTuple):
    """One registered version of a model."""

    kind: str
    name: str
    number: int
    run_id: str
    checksum: str
    """Of the model's files. Unlike `run_id`, it is the same in any registry."""


def checksum_of(folder: Path) -> str:
    """Return a digest of all the files in a folder."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return fingerprint({path.relative_to(folder).as_posix(): checksum(path.read_bytes()) for path in files})


def load_folder(data_path: str | Path) -> Any:
    """Load a model from a folder that is named after its kind."""
    folder = Path(data_path)
    return pkgutil.resolve_name(f"fire_ops.{kinds()[folder.name].reader}").load(folder)


class KeptChampion:
    """The last champion of one name that was verified, under the home folder."""

    def __init__(self, name: str) -> None:
        self.path = home.folder("champions") / f"{name}.zip"

    def version(self) -> Version | None:
        with (
            suppress(OSError, ValueError, TypeError, zipfile.BadZipFile),
            zipfile.ZipFile(self.path) as archive,
        ):
            return None if archive.testzip() else Version(*json.loads(archive.comment))
        return None

    def keep(self, version: Version, folder: Path) -> None:
        with replacing(self.path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.comment = json.dumps(version).encode()
            for path in folder.rglob("*"):
                archive.write(path, path.relative_to(folder))

    def unpack(self, folder: Path) -> Path:
        shutil.unpack_archive(self.path, folder)
        return folder
