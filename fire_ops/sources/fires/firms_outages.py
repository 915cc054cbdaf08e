"""NASA's list of the UTC days on which a satellite's data is missing. The availability table does not show them."""

import json
import logging
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from fire_ops.errors import FireOpsError
from fire_ops.readers.numerals import plain
from fire_ops.readers.tables.firms import SATELLITES
from fire_ops.sources.web import Service

FILE = "missing_data.json"
_DAY_AND_SATELLITE = re.compile(r"(\d{4}-\d\d-\d\d)\s*</td>\s*<td[^>]*>([^<(]*)")
"""Two cells of a table, as in `<td>2022-07-27</td><td>Suomi NPP (VIIRS)</td>`."""


def fetch_outages(service: Service, url: str, folder: Path) -> None:
    """Download the list. NASA does not document it, so without it the last one stands and the fetch goes on."""
    try:
        service.download(
            url, folder / FILE, lambda start: start.lstrip().startswith(b"{") and b"html" in start
        )
    except FireOpsError as error:
        logging.getLogger(__name__).info("No list of outages: %s", error)


def listed_outages(folder: Path) -> dict[str, set[date]]:
    """Return each satellite's days in the list on disk."""
    listed: dict[str, set[date]] = {}
    with suppress(FileNotFoundError, ValueError, KeyError):
        for day, name in _DAY_AND_SATELLITE.findall(json.loads((folder / FILE).read_bytes())["html"]):
            if satellite := SATELLITES.get(plain(name)):
                listed.setdefault(satellite, set()).add(date.fromisoformat(day))
    return listed
