"""What the doctor finds, and the report of it that a user can send."""

import json
import os
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from fire_ops.config import Region
from fire_ops.schema.days import utc_now
from fire_ops.sources import keys

OK, NOTE, FAIL = "ok", "note", "FAIL"
PACKAGES = (
    "fire-ops",
    "cdsapi",
    "ecmwf-datastores-client",
    "ecmwf-opendata",
    "eccodes",
    "zarr",
    "xarray",
    "rasterio",
)
SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD|_UR[LI]|PROXY$", re.IGNORECASE)
SHORTEST_SECRET = 6
_ADDRESS = re.compile(r"(?P<scheme>\b[a-z][\w+]*://)(?:\S*@)?(?P<host>[^\s/?#\"']*)[^\s\"']*|(?<=url: )/\S*")


class Diagnosis(NamedTuple):
    """The finding on one subject."""

    subject: str
    verdict: str
    text: str
    trace: str = ""
    """Where an unforeseen fault arose."""

    def __str__(self) -> str:
        return f"{self.verdict:4} {self.subject}: {self.text}"


class Note(str):
    """A finding that an operator should know of, though a night would run."""


def report(region: Region, findings: Sequence[Diagnosis]) -> str:
    """Return the findings with the versions and settings behind them. Of an address, only the host is left."""
    has_keys = {"Copernicus": keys.copernicus_key(), "FIRMS": keys.firms_key()}
    settings = region.model_dump(exclude_defaults=True)
    lines = [
        f"fire-ops doctor, {utc_now():%Y-%m-%d %H:%M} UTC",
        f"Python {platform.python_version()} on {platform.platform()}",
        ", ".join(f"{name} {version(name)}" for name in PACKAGES),
        ", ".join(f"{name} key {'set' if key else 'not set'}" for name, key in has_keys.items()),
        "",
        *(f"{finding}\n{finding.trace}".rstrip() for finding in findings),
        "",
        *(f"{key} = {json.dumps(value, default=str, ensure_ascii=False)}" for key, value in settings.items()),
    ]
    text = "\n".join(lines)
    values = [
        *has_keys.values(),
        *(value for name, value in os.environ.items() if SECRET_VARIABLE.search(name)),
    ]
    for secret in sorted({word for value in values for word in value.split()}, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "<hidden>")
    text = _ADDRESS.sub(lambda url: f"{url['scheme']}{url['host']}" if url["scheme"] else "…", text)
    return text.replace(f"{Path.home()}{os.sep}", f"~{os.sep}") + "\n"
