"""Take a fire that someone reports, or close one, and say in lines of text what it threatens."""

from collections.abc import Iterable, Iterator
from datetime import datetime, time

from fire_ops.bulletin.positions import coordinates
from fire_ops.config import Region
from fire_ops.errors import FireOpsError
from fire_ops.products.reported_fires import Report, ReportedFires
from fire_ops.products.threats import burning_at
from fire_ops.watch import words
from fire_ops.watch.rounds import run_round, watching
from fire_ops.watch.typed import parse_position, parse_time


def handle_report(
    region: Region, position: str, when: str, note: str, crs: str | None, close: int | None
) -> Iterator[str]:
    """Take the report of a position, or close one by its number, or else list the open ones."""
    if close is not None and position.strip():
        raise FireOpsError("Give either a position to report or the number of a report to close.")
    if close is not None:
        return _close(region, close)
    return _take(region, position, when, note, crs) if position.strip() else _still_open(region)


def _take(region: Region, position: str, when: str, note: str, crs: str | None) -> Iterator[str]:
    """Keep a report, alert, and yield the spans that it exposes. One that has expired is only assessed."""
    now = datetime.now(region.timezone).replace(microsecond=0)
    seen = parse_time(when, now, day_means=time(12))
    pipeline = watching(region, seen)
    report = ReportedFires(pipeline.context).add(*parse_position(position, pipeline.grid, crs), seen, note)
    yield _described(report)
    ending: Iterable[str]
    if report.is_open(now):
        outcome = run_round(region, poll=False)
        burning, ending = outcome.burning, words.ending(outcome)
    else:
        burning = burning_at(pipeline, seen, replay=True)
        ending = [
            f"It expired at {words.clock(report.ends)}, so this is how it stood then, and nothing was sent."
        ]
    assert burning
    own = burning.detections["incident"][burning.detections["report"] == report.number]
    yield from words.incidents(burning, burning.incidents[burning.incidents["incident"].isin(own)])
    yield from words.exposed_spans(burning.spans[burning.spans["incident"].isin(own)], burning)
    yield from ending


def _close(region: Region, number: int) -> Iterator[str]:
    """End a report. What satellites see there stays an incident."""
    now = datetime.now(region.timezone)
    ReportedFires(watching(region, now).context).close(number, now)
    yield f"Report {number} is closed."
    yield from words.ending(run_round(region, poll=False))


def _still_open(region: Region) -> Iterator[str]:
    """Yield a line for each report that is still an incident."""
    now = datetime.now(region.timezone)
    reports = ReportedFires(watching(region, now).context).open_at(now)
    yield from map(_described, reports) if reports else ["No reported fire is open."]


def _described(report: Report) -> str:
    note = f" {' '.join(report.note.split())}" if report.note else ""
    return (
        f"Report {report.number}: {coordinates(report.model_dump())}, seen {words.clock(report.seen)}, "
        f"open until {words.clock(report.ends)} unless it is closed.{note}"
    )
