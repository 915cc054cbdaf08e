"""The services' keys. They stay out of region files, runs and the store."""

import os
from pathlib import Path


def copernicus_key() -> str:
    """Return `CDSAPI_KEY`, or else the key in cdsapi's own settings file, or nothing."""
    from cdsapi.api import read_config

    settings = Path(os.environ.get("CDSAPI_RC") or "~/.cdsapirc").expanduser()
    return os.environ.get("CDSAPI_KEY") or (
        read_config(str(settings)).get("key", "") if settings.exists() else ""
    )


def firms_key() -> str:
    """Return the FIRMS key from the environment, or an empty string."""
    return os.environ.get("FIRMS_MAP_KEY", "").strip()
