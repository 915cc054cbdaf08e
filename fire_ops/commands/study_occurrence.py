"""`fire-ops study occurrence`."""

from datetime import date
from pathlib import Path

import click

from fire_ops.commands.operate import Day, region_in_use
from fire_ops.occurrence.paper import LEARNERS

WRITTEN = ("report.html", "metrics.csv", "folds.csv", "trials.csv", "folds/*.json")


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Report folder.")
@click.option(
    "--train-until", type=int, metavar="YEAR", help="Later years are the test.  [default: the last fifth]"
)
@click.option(
    "--learner", "learners", multiple=True, type=click.Choice(list(LEARNERS)), help="Run only these."
)
@click.option("--trials", type=click.IntRange(1), help="In each search.  [default: occurrence.trials, or 50]")
@click.option("--map-day", type=Day(), help="The test day to map.  [default: the one with most fires]")
def occurrence(
    out: Path, train_until: int | None, learners: tuple[str, ...], trials: int | None, map_day: date | None
) -> None:
    """Run the Sichuan paper's experiment on the region's backfilled days. Run it again to resume."""
    from fire_ops.products.catalog import Pipeline
    from fire_ops.reports.outputs import require_free
    from fire_ops.training.occurrence_study import run_study

    region = region_in_use()
    require_free([out / name for name in WRITTEN], region)
    report = run_study(
        Pipeline(region),
        out,
        train_until,
        learners or region.occurrence.learners,
        trials or region.occurrence.trials_of("paper"),
        map_day,
        lambda line: click.echo(line, err=True),
    )
    click.echo(report)
