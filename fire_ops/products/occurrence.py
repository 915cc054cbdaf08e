"""Train the occurrence model from the store, and register it."""

from datetime import date
from typing import TYPE_CHECKING

from fire_ops.days import between, describe, stretches
from fire_ops.errors import FireOpsError
from fire_ops.occurrence.learner import TREE_PARAMETERS
from fire_ops.occurrence.model import Provenance
from fire_ops.occurrence.sampling import sample
from fire_ops.occurrence.training import Trainer
from fire_ops.products.features import first_settled_day
from fire_ops.products.pipeline import Pipeline
from fire_ops.store import fingerprint

if TYPE_CHECKING:
    from fire_ops.registry import Version


def training_days(pipeline: Pipeline, until_year: int) -> list[date]:
    """Return the days up to a year that have labels, and features that are past their spin-up."""
    region = pipeline.region
    if region.dates.reference_years[1] > until_year:
        raise FireOpsError(
            f"dates.reference_years end in {region.dates.reference_years[1]}, so the model would see later "
            f"weather than {until_year}: train until a later year, or move them."
        )
    if until_year > region.last_day.year:
        raise FireOpsError(f"The region's days end on {region.last_day}: train until an earlier year.")
    first, last = first_settled_day(region.dates), min(date(until_year, 12, 31), region.last_day)
    if days := sorted(pipeline.sources.fires.origins(between(first, last))):
        return days
    raise FireOpsError(
        f"No day from {first} to {last} has fire labels: train until a later year, or add fires."
    )


def train(pipeline: Pipeline, until_year: int) -> tuple["Version", dict[str, float]]:
    region, days = pipeline.region, training_days(pipeline, until_year)
    inputs = (pipeline.detections, pipeline.fire_events, pipeline.feature_grid)
    for product in inputs:
        product.require_current(days)
    fires = pipeline.fire_events.read(days)[["date", "cell"]].drop_duplicates()
    trainer = Trainer(sample(days, fires, pipeline.grid.size, pipeline.feature_grid.at_cells), pipeline.grid)
    digests = [record.digest for product in inputs[1:] for record in product.records(days).values()]
    provenance = Provenance(
        label=region.label_name,
        label_rule={"source": region.fires.source, **region.labels.model_dump(mode="json", exclude={"name"})},
        reference_years=region.dates.reference_years,
        periods=[(run[0], run[-1]) for run in stretches(days)],
        data_fingerprint=fingerprint(pipeline.static_layers.digest(), digests),
    )
    model = trainer.model(provenance, region.thresholds.class_percentiles)
    metrics = {**trainer.cross_validate(), "fires": len(fires), "days": len(days)}
    description = (
        f"{region.display_name}: the daily chance, in each cell, of {region.label_name}. "
        f"Trained on {describe(days)}, with {len(fires):,} fire cell-days."
    )
    parameters = {**TREE_PARAMETERS, **model.facts.model_dump(mode="json", exclude={"regression"})}
    tags = {"trained_until": str(until_year), "simulated": str(region.simulated).lower()}
    version = pipeline.registry.register(
        "occurrence", model, trainer.example(), parameters, metrics, description, tags
    )
    return version, metrics
