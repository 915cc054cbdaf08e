"""The list of all bulletins, with the days that have none."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import Any

from fire_ops.bulletin import summary
from fire_ops.bulletin.briefing import step_name
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.frame import fill
from fire_ops.bulletin.messages import Message, catalogue, translations
from fire_ops.bulletin.situation import Situation, overdue_at
from fire_ops.config import Region
from fire_ops.schema.days import DAY


def index_entry(situation: Situation) -> dict[str, Any]:
    """Return what the index says of a bulletin."""
    faults = faults_of(situation)
    return {
        "headline": translations(summary.headline(situation)),
        "faults": list(dict.fromkeys(fault.cause for fault in faults)),
        "grave": list(dict.fromkeys(fault.cause for fault in faults if fault.grave)),
        "replay": situation.is_replay,
    }


def render_index(region: Region, entries: Sequence[tuple[date, dict[str, Any]]]) -> str:
    """Return the HTML that lists the bulletins, which come with the newest first."""
    days = sorted(day for day, _ in entries)
    gaps = {later: (earlier + DAY, later - DAY) for earlier, later in pairwise(days) if later - earlier > DAY}
    newest = max((day for day, entry in entries if not entry.get("replay")), default=None)
    return fill(
        "index.html",
        region,
        entries=entries,
        gaps=gaps,
        newest=newest,
        due=newest and overdue_at(region, newest),
        warnings_of=_warnings_of,
    )


def _warnings_of(entry: dict[str, Any]) -> list[tuple[Message, bool]]:
    """Return a label for each kind of warning, and whether it is grave. The grave ones come first."""
    grave, labels = entry.get("grave", entry["faults"]), dict[str, tuple[Message, bool]]()
    for cause in (*grave, *entry["faults"]):
        key = f"subject.{cause}"
        label = Message(key) if key in catalogue("en") else Message("index.failed", step=step_name(cause))
        labels.setdefault(label.text("en"), (label, cause in grave))
    return list(labels.values())
