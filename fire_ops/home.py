"""The folder that holds all state."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from fire_ops.disk import make_folder
from fire_ops.errors import FireOpsError

if TYPE_CHECKING:
    from filelock import FileLock

DAGSTER_FILES = Path(__file__).parent / "orchestration"


def home() -> Path:
    """Return the folder that holds all local state."""
    return Path(os.environ.get("FIRE_OPS_HOME") or ".fire_ops").expanduser().resolve()


def folder(*parts: str) -> Path:
    """Return a folder under the home, made if need be."""
    path = home().joinpath(*parts)
    try:
        make_folder(path)
    except OSError as error:
        raise FireOpsError(f"Cannot make {path} ({error.strerror}): set FIRE_OPS_HOME to a folder.") from None
    return path


def lock(*parts: str) -> "FileLock":
    """Return a lock among all processes that share the home. The system frees it when its holder dies."""
    from filelock import FileLock  # too slow for `--help`

    return FileLock(folder("locks", *parts[:-1]) / f"{parts[-1]}.lock", poll_interval=0.01)


def store_url() -> str:
    """Return where regions are stored, unless their files say otherwise."""
    return os.environ.get("FIRE_OPS_STORE", "").rstrip("/") or str(home() / "data")


def mlflow_uri() -> str:
    """Return the address of MLflow: the environment's, or else a database in the home folder."""
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{folder('mlflow') / 'mlflow.db'}"


def dagster_home() -> Path:
    """Return `DAGSTER_HOME`, or else an instance under the home, which starts with the packaged settings."""
    if own := os.environ.get("DAGSTER_HOME"):
        return Path(own).expanduser().resolve()
    settings = folder("dagster") / "dagster.yaml"
    if not settings.exists():
        shutil.copyfile(DAGSTER_FILES / settings.name, settings)
    return settings.parent
