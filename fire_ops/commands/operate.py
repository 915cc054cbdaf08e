"""The commands that publish days."""

from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Any

import click

from fire_ops.errors import FireOpsError, cause_of

if TYPE_CHECKING:
    from fire_ops.config import Region
    from fire_ops.orchestration.runs import Runner


class Day(click.ParamType):
    """A day on the command line."""

    name = "day"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date:
        try:
            return date.fromisoformat(str(value))
        except ValueError:
            raise FireOpsError(
                f"{value} is not a day: write it as YEAR-MONTH-DAY, such as 2021-08-14."
            ) from None


def region_in_use() -> "Region":
    """Load the region that `FIRE_OPS_CONFIG` names."""
    from fire_ops.config import load_region

    return load_region()


def runner(region: "Region") -> "Runner":
    """Return what runs the region's jobs, and prints their progress."""
    from fire_ops.orchestration.runs import Runner

    return Runner(region, lambda line: click.echo(line, err=True))


@click.command()
@click.option("--until-bulletin", is_flag=True, help="Leave out the maps of past days, and CEMS.")
def start(until_bulletin: bool) -> None:
    """Go from a region file to a promoted model and a full bulletin, unattended. Repeat it to carry on."""
    from fire_ops.config import region_path
    from fire_ops.orchestration.start import Start

    path = Start(region_path(), lambda line: click.echo(line, err=True)).run(until_bulletin)
    click.echo(f"Bulletin: {path}")


@click.command()
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.option("--force", is_flag=True, help="Recompute days even if they are current.")
def backfill(first: date, last: date, force: bool) -> None:
    """Bring the days FROM to TO up to date, with the look-back that they need."""
    if not runner(region_in_use()).backfill(first, last, force):
        click.echo(
            "With no champion yet, this stops at the features. Next: fire-ops train --until YEAR --promote"
        )


@click.command()
@click.option("--date", "day", type=Day(), help="A past day to replay. The default is to issue today's.")
def nightly(day: date | None) -> None:
    """Catch up on at most 30 days, then issue the bulletin."""
    try:
        region = region_in_use()
    except FireOpsError as error:
        if not day:
            from fire_ops.bulletin.alerts import announce_unreadable
            from fire_ops.config import region_path

            announce_unreadable(region_path().parent.name, str(error))
        raise
    today = region.today()
    issue_day = day or today
    try:
        path = runner(region).nightly(issue_day, tonight=issue_day == today)
    except Exception as error:  # under cron there is no daemon, and so no failure sensor
        if issue_day == today <= (region.dates.last_day or today):
            from fire_ops.bulletin.alerts import announce_failure

            with suppress(FireOpsError):
                announce_failure(region, today, cause_of(error))
        raise
    click.echo(f"Bulletin: {path}")
