"""The commands that train and promote models."""

from typing import TYPE_CHECKING

import click

from fire_ops.commands.operate import region_in_use, runner
from fire_ops.errors import FireOpsError

if TYPE_CHECKING:
    from fire_ops.config import Region

KINDS = ("occurrence",)


@click.command()
@click.argument("kind", type=click.Choice(KINDS), required=False)
@click.option(
    "--until", type=int, required=True, metavar="YEAR", help="Train on nothing later than this year."
)
@click.option("--promote", "then_promote", is_flag=True, help="Make the new version the champion.")
def train(kind: str | None, until: int, then_promote: bool) -> None:
    """Train and register one model, or all that the region has."""
    train_models(region_in_use(), kind, until, then_promote)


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
    region = region_in_use()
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
