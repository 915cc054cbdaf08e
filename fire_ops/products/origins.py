"""Remember which days local files hold. A backfill asks for every year of its look-back, and reading them is slow."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fire_ops.schema.days import between
from fire_ops.sources.origin import Origin
from fire_ops.sources.web import load_notes, save_notes
from fire_ops.store import fingerprint

Origins = Callable[[Sequence[date]], dict[date, Origin]]


def remembered(origins: Origins, days: Sequence[date], inputs: Any, folder: Path) -> dict[date, Origin]:
    """Return `origins(days)`, asking only for the years that `folder` does not hold for the same `inputs`."""
    key, known = fingerprint(version("fire-ops"), inputs), dict[date, Origin]()
    for year in sorted({day.year for day in days}):
        path = folder / f"{year}.json"
        if (own := _read(path, key)) is None:
            own = origins(between(date(year, 1, 1), date(year, 12, 31)))
            save_notes(path, {key: {str(day): origin for day, origin in own.items()}})
        known |= own
    return {day: known[day] for day in days if day in known}


def _read(path: Path, key: str) -> dict[date, Origin] | None:
    with suppress(KeyError, ValueError):  # for other inputs, or damaged
        return {date.fromisoformat(day): Origin(*each) for day, each in load_notes(path)[key].items()}
    return None
