"""The commands of the fire watch. They run without Dagster, so that a round takes seconds and leaves no run."""

from collections.abc import Iterable
from datetime import datetime, time

import click

from fire_ops.commands.operate import region_in_use
from fire_ops.errors import FireOpsError


@click.command()
@click.option(
    "--at", metavar="TIME", help="A past time to replay, such as '2021-09-09 05:00'. Nothing is sent."
)
@click.option(
    "--until", metavar="TIME", help="Replay from --at to this time, and print each alert that was due."
)
def watch(at: str | None, until: str | None) -> None:
    """Look at the fires once, alert on what is new, and renew the live page."""
    from fire_ops.watch import replays, rounds, words
    from fire_ops.watch.typed import parse_time

    region = region_in_use()
    now = datetime.now(region.timezone)
    if at is None:
        if until is not None:
            raise FireOpsError("--until needs --at, the time at which the replay starts.")
        _print(words.whole(rounds.run_round(region)))
    elif until is None:
        _print(words.whole(replays.replay_round(region, parse_time(at, now, time(23, 59, 59)))))
    else:
        first, last = parse_time(at, now, time()), parse_time(until, now, time(23, 59, 59))
        if last < first:
            raise FireOpsError("--until is before --at: exchange them.")
        _print(words.replayed(region, replays.replay_alerts(region, first, last)))


@click.command(context_settings={"ignore_unknown_options": True})  # a western longitude looks like an option
@click.argument("position", nargs=-1)
@click.option("--at", metavar="TIME", default="now", help="When it was seen, such as 14:30 or '20 min ago'.")
@click.option("--note", default="", help="What the caller said. It goes into the alert.")
@click.option("--crs", help="The position's coordinate system, if that is not WGS84.")
@click.option("--close", "number", type=int, metavar="NUMBER", help="Close a report instead.")
def report_fire(position: tuple[str, ...], at: str, note: str, crs: str | None, number: int | None) -> None:
    """Make a fire that someone saw at POSITION an incident, alert, and print the spans that it exposes.

    POSITION is a latitude and a longitude in any usual form, or a map's link. Without one, the open reports are listed.
    """
    from fire_ops.watch.reports import handle_report

    _print(handle_report(region_in_use(), " ".join(position), at, note, crs, number))


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(line)
