"""Train the occurrence model from the store, judge it, and submit it for review."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.occurrence import sampling, skill, totals, tuning
from fire_ops.occurrence.baselines import FWI, LOGISTIC, MODEL, cross_validate
from fire_ops.occurrence.history import FireHistory
from fire_ops.occurrence.model import OccurrenceModel, Provenance, Recipe, ground_of
from fire_ops.occurrence.training import Trainer, require_fires
from fire_ops.products.catalog import Pipeline
from fire_ops.products.periods import first_settled_day
from fire_ops.reports.explanations import explanation_sections
from fire_ops.reports.occurrence_card import skill_sections, totals_in_words
from fire_ops.schema.days import describe, stretches
from fire_ops.store import fingerprint
from fire_ops.training import labelled
from fire_ops.training.retraining import unfinished
from fire_ops.training.review import Candidate, Comparison, submit

EXPLAINED_FIRES, DRIFT_ROWS = 200, 5000
RELABELLED_SHARE = 0.1
SAMPLING = {"background_rows", "max_share_off_fuel"}
"""The settings that decide which rows a model is fitted on."""


def training_days(pipeline: Pipeline, until_year: int) -> list[date]:
    """Return the days up to a year that have labels, and features that are past their spin-up."""
    return labelled.labelled_days(pipeline, first_settled_day(pipeline.region.dates), until_year)


def unfinished_labels(pipeline: Pipeline, days: Sequence[date]) -> list[date]:
    """Return the days whose fire events are not final."""
    return unfinished(pipeline.fire_events, days)


def trainer_for(pipeline: Pipeline, days: Sequence[date]) -> Trainer:
    """Draw the training rows of some days from the store."""
    grid, settings = pipeline.grid, pipeline.region.occurrence
    require_fires(fires := labelled.fire_events(pipeline, days))
    parts = (
        sampling.sample(days, fires, grid.size, settings.background_rows),
        sampling.other_days(days, fires, settings.background_rows // 10),
    )
    table = pipeline.feature_grid.at_rows(pd.concat(parts, ignore_index=True))
    try:
        points = labelled.matched(pipeline, fires)
    except FireOpsError:
        if settings.method == "paper":
            raise
        points = table[:0]  # only a baseline is lost
    return Trainer(table, points, labelled.fire_history(pipeline, days, fires))


def train(pipeline: Pipeline, until_year: int) -> dict[str, Any]:
    """Register a challenger, and return the metadata of its asset."""
    region, days = pipeline.region, training_days(pipeline, until_year)
    pipeline.registry.champion("occurrence")  # a registry that is down should not cost a training
    trainer, settings = trainer_for(pipeline, days), region.occurrence
    trials = settings.trials_of(settings.method)
    recipe, tried = (
        tuning.paper_recipe(trainer, settings.learners, trials)
        if settings.method == "paper"
        else tuning.default_recipe(trainer, trials)
    )
    model = trainer.model(
        recipe, _provenance(pipeline, days, trainer.history), region.thresholds.class_percentiles
    )
    table, scores, facts = trainer.table, cross_validate(trainer, recipe), model.facts
    probability, fires = scores[MODEL].to_numpy(), int(table["fire"].sum())
    held_out = skill.measures(table, probability)
    held_out["expected_over_observed"] = skill.expected_over_observed(table, probability)
    yearly = totals.yearly_totals(table, probability)
    simplest, logistic = (
        compare(table, probability, scores[name].to_numpy(), name, "in cross-validation")
        for name in (FWI, LOGISTIC)
    )
    explained = trainer.some_rows(EXPLAINED_FIRES, EXPLAINED_FIRES)
    x_m, y_m = (axis[explained["cell"]] for axis in pipeline.grid.centres_m)
    example = pd.DataFrame({"time": explained["date"], "x": x_m, "y": y_m}).join(explained[facts.features])
    summary = (
        f"Trained on {describe(days)}, with {fires:,} fire cell-days. In years that it did not see, the top 5% of "
        f"cell-days held {held_out['caught_in_top_5_percent']:.0%} of new fires, and it expected "
        f"{held_out['expected_over_observed']:.2f} times the events of all those years together. "
        f"{totals_in_words(yearly)} {logistic} "
        "This skill is measured on reanalysis or observed weather, and will be lower on forecasts."
    )
    candidate = Candidate(
        kind="occurrence",
        until_year=until_year,
        model=model,
        example=example.loc[explained["fire"].sort_values(kind="stable").index],  # no fire among the first
        sample=trainer.some_rows(0, DRIFT_ROWS)[["date", *facts.features]],
        label=f"the daily chance, in each cell, of {facts.label}",
        data_fingerprint=facts.data_fingerprint,
        summary=summary,
        parameters=facts.parameters
        | facts.model_dump(mode="json", exclude={"parameters", "label", "ground"}),
        metrics={f"cv_{name}": value for name, value in held_out.items()}
        | {"fires": fires, "days": len(days)},
        baseline=simplest,
        champion=_against_champion(pipeline, days, trainer, recipe),
        miscalibration=skill.miscalibration(table, probability),
        relabelled=_relabelled(pipeline, model),
        sections=[
            *skill_sections(table, scores, model),
            *explanation_sections(explained, model.scorer.contributions(explained)),
        ],
        tables={"trials": tried} if len(tried) else {},
    )
    return submit(pipeline, candidate)


def compare(table: pd.DataFrame, ours: np.ndarray, theirs: np.ndarray, rival: str, where: str) -> Comparison:
    """Compare two scores of a table's rows by how they rank its new fires."""
    gains = skill.ranks(table, ours) - skill.ranks(table, theirs)
    return Comparison.of(
        rival, f"gain in whole-grid AUC {where}", gains, table.loc[table["new_fire"], "date"]
    )


def _provenance(pipeline: Pipeline, days: Sequence[date], history: FireHistory) -> Provenance:
    region, inputs = pipeline.region, (pipeline.detections, pipeline.fire_events, pipeline.feature_grid)
    digests = [record.digest for product in inputs for record in product.records(days).values()]
    if history.listed:
        digests.append(fingerprint(history.listed.fires[["date", "cell"]].to_csv(index=False)))
    return Provenance(
        label=region.label_name,
        label_rule={"source": region.fires.source, **region.labels.model_dump(mode="json", exclude={"name"})},
        reference_years=region.dates.reference_years,
        utc_offset_hours=region.utc_offset_hours,
        ground=ground_of(pipeline.feature_grid.cell_features.static),
        periods=[(run[0], run[-1]) for run in stretches(days)],
        data_fingerprint=fingerprint(pipeline.static_layers.digest(), digests),
        sampling=region.occurrence.model_dump(include=SAMPLING),
    )


def _relabelled(pipeline: Pipeline, model: OccurrenceModel) -> str | None:
    """Notice lost or added fires. Skill cannot, since both sides are then judged on the damaged labels."""
    if not (version := pipeline.registry.champion("occurrence")):
        return None
    try:
        champion: OccurrenceModel = pipeline.registry.load(version)
        champion.require_setting(pipeline.grid, model.facts.reference_years)
    except FireOpsError:
        return None  # the comparison says so
    ours, theirs = model.fires_in_training(), champion.fires_in_training()
    ours, theirs = (
        {fire for fire in fires if other.facts.trained_on(fire[0])}
        for fires, other in ((ours, champion), (theirs, model))
    )
    lost, added = len(theirs - ours), len(ours - theirs)
    if max(lost, added) > RELABELLED_SHARE * len(theirs):
        return (
            f"of its {len(theirs):,} fires on the days that both saw, {lost:,} are gone and {added:,} are new"
        )
    return None


def _against_champion(
    pipeline: Pipeline, days: Sequence[date], trainer: Trainer, recipe: Recipe
) -> Comparison | None:
    """Compare on the newest year. A champion that has seen it is fitted again without it, as it was trained."""
    if not (version := pipeline.registry.champion("occurrence")):
        return None
    rival, year = f"the champion (version {version.number})", trainer.fire_years[-1]
    rows, where = trainer.rows_of([year]), f"on {year}, which neither saw"
    try:
        champion: OccurrenceModel = pipeline.registry.load(version)
        champion.require_setting(pipeline.grid, pipeline.region.dates.reference_years)
        served = {name: rows[name].to_numpy() for name in trainer.features}
        theirs = champion.probability(served, rows["cell"].to_numpy(), pd.DatetimeIndex(rows["date"]))
        if champion.facts.periods[-1][1].year >= year:
            own = _trainer_of(champion, pipeline, days) or trainer
            theirs, where = own.held_out(champion.facts, [year], rows), f"on {year}, both refitted without it"
            if not champion.facts.sampling:
                where += " on one sample, since the champion did not record how its own was drawn"
    except FireOpsError as error:
        return Comparison(rival, f"it cannot score this data ({str(error).rstrip('.')})")
    return compare(rows, trainer.held_out(recipe, [year]), theirs, rival, where)


def _trainer_of(champion: OccurrenceModel, pipeline: Pipeline, days: Sequence[date]) -> Trainer | None:
    """Draw rows from the champion's own days and by its own settings, unless those are the challenger's too."""
    region, own_days = pipeline.region, list(filter(champion.facts.trained_on, days))
    settings = region.occurrence.model_copy(update=champion.facts.sampling)
    fire_sizes = region.fire_sizes if champion.history.listed else None
    own = region.model_copy(update={"occurrence": settings, "fire_sizes": fire_sizes})
    if (settings, fire_sizes, own_days) == (region.occurrence, region.fire_sizes, list(days)):
        return None
    return trainer_for(Pipeline(own), own_days)
