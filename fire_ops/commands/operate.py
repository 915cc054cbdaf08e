"""The commands that publish, train and export."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fire_ops.errors import FireOpsError

if TYPE_CHECKING:
    from fire_ops.config import Region
    from fire_ops.orchestration.runs import Runner

KINDS = ("occurrence",)


class Day(click.ParamType):
    name = "day"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> date:
        try:
            return date.fromisoformat(str(value))
        except ValueError:
            raise FireOpsError(
                f"{value} is not a day: write it as YEAR-MONTH-DAY, such as 2021-08-14."
            ) from None


def _region() -> "Region":
    from fire_ops.config import load_region

    return load_region()


def runner(region: "Region") -> "Runner":
    from fire_ops.orchestration.runs import Runner

    return Runner(region, lambda line: click.echo(line, err=True))


@click.command()
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.option("--force", is_flag=True, help="Recompute days even if they are current.")
def backfill(first: date, last: date, force: bool) -> None:
    """Bring the days FROM to TO up to date, with the look-back that they need."""
    if not runner(_region()).backfill(first, last, force):
        click.echo(
            "With no champion yet, this stops at the features. Next: fire-ops train --until YEAR --promote"
        )


@click.command()
@click.argument("kind", type=click.Choice(KINDS), required=False)
@click.option(
    "--until", type=int, required=True, metavar="YEAR", help="Train on nothing later than this year."
)
@click.option("--promote", "then_promote", is_flag=True, help="Make the new version the champion.")
def train(kind: str | None, until: int, then_promote: bool) -> None:
    """Train and register one model, or all that the region has."""
    train_models(_region(), kind, until, then_promote)


def train_models(region: "Region", kind: str | None, until_year: int, then_promote: bool) -> None:
    for each in [kind] if kind else KINDS:
        about = runner(region).train(each, until_year)
        skill = ", ".join(f"{name} {value:.3g}" for name, value in about.items() if name.startswith("cv_"))
        click.echo(f"Registered {about['model']} version {about['version']}: {skill}")
        if then_promote:
            _promote(region, each, about["version"])


@click.command()
@click.argument("model")
@click.argument("version", type=int)
def promote(model: str, version: int) -> None:
    """Make VERSION of MODEL the champion, forward or back. MODEL is a kind, or its name in MLflow."""
    region = _region()
    if (kind := model.removeprefix(f"{region.name}_")) not in KINDS:
        raise FireOpsError(f"{region.name} has no model {model}: choose {' or '.join(KINDS)}.")
    _promote(region, kind, version)


def _promote(region: "Region", kind: str, number: int) -> None:
    from fire_ops.products.pipeline import Pipeline

    pipeline = Pipeline(region)
    version = pipeline.registry.version(kind, number)
    pipeline.registry.load(version).require_setting(pipeline.grid, region.dates.reference_years)
    pipeline.registry.promote(version)
    click.echo(f"{version.name} version {number} is the champion. The next run uses it.")


@click.command()
@click.option("--date", "day", type=Day(), help="The day to issue. The default is today.")
def nightly(day: date | None) -> None:
    """Catch up on at most 30 days, then issue the bulletin."""
    click.echo(f"Bulletin: {runner(_region()).nightly(day)}")


@click.command()
@click.argument("what", type=click.Choice(["risk", "features", "lines"]))
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export(what: str, first: date, last: date, file: Path) -> None:
    """Write the published days FROM to TO to FILE, in the format of its extension."""
    from fire_ops.products import exports, plan
    from fire_ops.products.pipeline import Pipeline

    region = _region()
    exports.export(Pipeline(region), what, plan.days_of(region, first, last), file)
    click.echo(f"Wrote {file}")
