"""Train the reach model on how a region's detected fires spread, and submit it for review."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.line_fires import skill
from fire_ops.products.catalog import Pipeline
from fire_ops.products.past_detections import published
from fire_ops.products.periods import first_settled_day
from fire_ops.products.reach import Reach
from fire_ops.reports.document import Section
from fire_ops.schema.days import describe, stretches
from fire_ops.spread import training
from fire_ops.spread.model import DAILY, GROUND, ReachModel, Training
from fire_ops.spread.past import Past
from fire_ops.spread.sampling import sample
from fire_ops.spread.training import BUILT_IN, DISTANCE, MODEL
from fire_ops.training import labelled
from fire_ops.training.line_fires import DRIFT_ROWS, EXAMPLE_ROWS, compare, fingerprint_of, miscalibration
from fire_ops.training.retraining import unfinished
from fire_ops.training.review import Candidate, Comparison, submit

LABEL = "the chance of a detection within 1 km in the next 48 hours, 1 to 20 km from a fire"


def unfinished_labels(pipeline: Pipeline, days: Sequence[date]) -> list[date]:
    """Return the days whose detections are missing or may still change."""
    return unfinished(pipeline.detections, days)


def shortfall(pipeline: Pipeline, until_year: int) -> str | None:
    """Say why the fires that are published up to a year are too few to learn from, if they are."""
    days = sorted(pipeline.detections.records(_days(pipeline, until_year)))
    return training.shortfall(published(pipeline, days))


def examples(pipeline: Pipeline, until_year: int) -> tuple[pd.DataFrame, pd.DataFrame, list[date]]:
    """Return the rows to learn from, the detections behind them, and their days."""
    days = _days(pipeline, until_year)
    pipeline.detections.require_current(days)
    detections = published(pipeline, days)
    if lack := training.shortfall(detections):
        raise FireOpsError(lack)
    labelled.require_observed_features(pipeline, days)
    table = Reach(pipeline).table(detections, sample(detections, days, pipeline.region.utc_offset_hours))
    return table.dropna(subset=[*DAILY, *GROUND]).reset_index(drop=True), detections, days


def train(pipeline: Pipeline, until_year: int) -> dict[str, Any]:
    """Register a challenger, and return the metadata of its asset."""
    table, detections, days = examples(pipeline, until_year)
    periods = [(run[0], run[-1]) for run in stretches(days)]
    own = Training(periods=periods, setting=Reach(pipeline).setting, past=Past.of(detections, days))
    describes = f"the fires of {describe(days)}"
    model, methods = ReachModel.fitted(table, describes, own), training.held_out(table, own)
    # A fire burns for days, and fires come together, so whole weeks are resampled.
    weeks = table[["fire", "exposure"]].assign(date=table["date"].dt.to_period("W").dt.start_time)
    scores = skill.compare(weeks, methods, calibrated=(MODEL, BUILT_IN))
    measures = scores.loc[MODEL, "value"]
    against_distance, against_built_in = (
        compare(weeks, methods[MODEL], methods[method], rival, "in years that it did not see")
        for method, rival in ((DISTANCE, "the distance from the fire"), (BUILT_IN, "the built-in model"))
    )
    drawn = table[~table["fire"]].sample(min(DRIFT_ROWS, int((~table["fire"]).sum())), random_state=0)
    inputs, ratio = model.inputs(drawn), measures["expected_over_observed"]
    candidate = Candidate(
        kind="reach",
        until_year=until_year,
        model=model,
        example=inputs.head(EXAMPLE_ROWS),
        sample=inputs.assign(date=drawn["date"]),
        label=LABEL,
        data_fingerprint=fingerprint_of(table),
        summary=f"Trained on {describe(days)}, with {len(detections):,} detections. In years that it did not see, its "
        f"AUC was {measures['auc']:.3f}, and it expected {ratio:.2f} times the ground that was reached. "
        f"{against_built_in}",
        parameters={"describes": describes, "features": list(inputs)},
        metrics={f"cv_{name}": value for name, value in measures.items()}
        | {"detections": len(detections), "days": len(days)},
        baseline=against_distance,
        champion=_against_champion(pipeline, table, weeks, methods[MODEL]) or against_built_in,
        miscalibration=miscalibration(ratio),
        sections=[
            Section(
                "Skill against the baselines",
                "Each year is scored by a model that saw none of its fires. Low and high are 95% intervals from "
                "resampling whole weeks, and auc_behind is how far a method lies below this model. The built-in "
                f"model was fitted on {ReachModel.built_in().describes}.",
                scores.set_axis([f"{method}: {measure}" for method, measure in scores.index]),
            ),
            Section(
                "What drives the model",
                "What one standard deviation of a term adds to the log-odds that the fire spreads to a place, and "
                "to those that a new fire starts beside it. Correlated terms share their credit.",
                model.effects(inputs),
            ),
        ],
        tables={"skill": scores.reset_index()},
    )
    return submit(pipeline, candidate)


def _days(pipeline: Pipeline, until_year: int) -> list[date]:
    return labelled.labelled_days(pipeline, first_settled_day(pipeline.region.dates), until_year)


def _against_champion(
    pipeline: Pipeline, table: pd.DataFrame, weeks: pd.DataFrame, ours: np.ndarray
) -> Comparison | None:
    """Compare on the days that the champion did not see."""
    if not (version := pipeline.registry.champion("reach")):
        return None
    rival = f"the champion (version {version.number})"
    try:
        champion = Reach(pipeline).load(version)
    except FireOpsError as error:
        return Comparison(rival, f"it cannot score this data ({str(error).rstrip('.')})")
    unseen = ~table["date"].dt.date.map(champion.trained_on).to_numpy(bool)
    if weeks["fire"][unseen].nunique() < 2:
        return Comparison(rival, "it was trained on all of these fires")
    return compare(weeks[unseen], ours[unseen], champion(table[unseen]), rival, "on days that neither saw")
