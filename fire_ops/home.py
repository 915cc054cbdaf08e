"""The folder that holds all state."""

import os
import shutil
from pathlib import Path

from fire_ops.errors import FireOpsError

DAGSTER_FILES = Path(__file__).parent / "orchestration"


def home() -> Path:
    return Path(os.environ.get("FIRE_OPS_HOME") or ".fire_ops").expanduser().resolve()


def folder(*parts: str) -> Path:
    """Return a folder under the home, made if need be."""
    path = home().joinpath(*parts)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FireOpsError(f"Cannot make {path} ({error.strerror}): set FIRE_OPS_HOME to a folder.") from None
    return path


def mlflow_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{folder('mlflow') / 'mlflow.db'}"


def dagster_home() -> Path:
    """Return `DAGSTER_HOME`, or else an instance under the home, which starts with the packaged settings."""
    if own := os.environ.get("DAGSTER_HOME"):
        return Path(own).expanduser().resolve()
    settings = folder("dagster") / "dagster.yaml"
    if not settings.exists():
        shutil.copyfile(DAGSTER_FILES / settings.name, settings)
    return settings.parent
