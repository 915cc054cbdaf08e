"""The commands that train and promote models."""

from typing import TYPE_CHECKING

import click

from fire_ops.commands.operate import region_in_use, runner
from fire_ops.errors import FireOpsError

if TYPE_CHECKING:
    from fire_ops.config import Region


@click.command()
@click.argument("kind", required=False)
@click.option(
    "--until", type=int, required=True, metavar="YEAR", help="Train on nothing later than this year."
)
@click.option(
    "--promote",
    "then_promote",
    is_flag=True,
    help="Make the new version the champion, unless its review objects.",
)
def train(kind: str | None, until: int, then_promote: bool) -> None:
    """Train and register one KIND of model (occurrence, lightning, ignition, size, reach), or all that can be."""
    train_models(region_in_use(), kind, until, then_promote)


def train_models(
    region: "Region", kind: str | None, until_year: int, then_promote: bool, despite_objections: bool = False
) -> None:
    """Train one kind of model or all, and with `then_promote` make each the champion.

    Among all, an optional model that cannot be trained or promoted is told of, and is no error.
    """
    from fire_ops.products.catalog import MODELS, Pipeline
    from fire_ops.training.retraining import shortfall

    refusals = []
    for each in [_kind_of(region, kind)] if kind else _kinds(region):
        if not kind and (lack := shortfall(Pipeline(region), each, until_year)):
            click.echo(f"No {each} model was trained. {lack}")
            continue
        about = runner(region).train(each, until_year)
        skill = ", ".join(f"{name} {value:.3g}" for name, value in about.items() if name.startswith("cv_"))
        click.echo(f"Registered {about['model']} version {about['version']}: {skill}")
        click.echo(f"Against the champion: {about['against_champion']}. Objections: {about['objections']}.")
        try:
            if then_promote:
                _promote(region, each, about["version"], despite_objections)
        except FireOpsError as refusal:  # which is no reason to leave the other models untrained
            if not kind and MODELS[each].optional:
                click.echo(refusal)
            else:
                refusals.append(str(refusal))
    if refusals:
        raise FireOpsError(" ".join(refusals))


@click.command()
@click.argument("model")
@click.argument("version", type=int)
def promote(model: str, version: int) -> None:
    """Make VERSION of MODEL the champion, forward or back. MODEL is a kind, or its name in MLflow."""
    region = region_in_use()
    _promote(region, _kind_of(region, model), version, despite_objections=True)


def _kinds(region: "Region") -> list[str]:
    from fire_ops.products.catalog import models_of

    return list(models_of(region))


def _kind_of(region: "Region", model: str) -> str:
    from fire_ops.products.catalog import MODELS

    if (kind := model.removeprefix(f"{region.name}_")) in _kinds(region):
        return kind
    fix = (
        f"add {MODELS[kind].needs} to the region file"
        if kind in MODELS
        else f"choose {' or '.join(_kinds(region))}"
    )
    raise FireOpsError(f"{region.name} has no model {model}: {fix}.")


def _promote(region: "Region", kind: str, number: int, despite_objections: bool) -> None:
    from fire_ops.products.catalog import Pipeline
    from fire_ops.training import review

    pipeline = Pipeline(region)
    if objections := review.promote(pipeline, kind, number, despite_objections):
        click.echo(f"Warning: this version {objections}.", err=True)
    click.echo(f"{pipeline.registry.name_of(kind)} version {number} is the champion. The next run uses it.")
