"""The list of all bulletins, with the days that have none."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import Any

from fire_ops.bulletin import summary
from fire_ops.bulletin.briefing import subjects
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.frame import fill
from fire_ops.bulletin.messages import translations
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
        subjects=subjects,
    )
