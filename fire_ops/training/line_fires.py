"""The days, the review and the card of the ignition and size models. The reach model shares some of it."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.line_fires import skill
from fire_ops.line_fires.model import LineFireModel
from fire_ops.line_fires.training import BUILT_IN, FWI, MODEL, Trained
from fire_ops.occurrence.model import Provenance, ground_of
from fire_ops.occurrence.skill import CALIBRATED
from fire_ops.products.catalog import Pipeline
from fire_ops.products.periods import first_settled_day
from fire_ops.reports.document import Section
from fire_ops.schema.days import describe, stretches
from fire_ops.store import checksum
from fire_ops.training import labelled
from fire_ops.training.review import Candidate, Comparison, submit

EXAMPLE_ROWS, DRIFT_ROWS = 200, 5000
RELABELLED_SHARE = 0.1


def days_of(pipeline: Pipeline, on_record: Sequence[date], until_year: int) -> tuple[list[date], list[date]]:
    """Return the days on record up to a year, and those of them whose features are settled and beyond doubt."""
    last, first = labelled.training_end(pipeline.region, until_year), first_settled_day(pipeline.region.dates)
    covered = [day for day in on_record if day <= last]
    if not (settled := [day for day in covered if day >= first]):
        raise FireOpsError(
            f"The records hold no day from {first} to {last}: train until a later year, or add records."
        )
    doubted = pipeline.weather.doubts(settled)
    settled = [day for day in settled if day not in doubted]
    labelled.require_observed_features(pipeline, settled)
    return covered, settled


def provenance_of(pipeline: Pipeline, label: str, table: pd.DataFrame, days: Sequence[date]) -> Provenance:
    """Describe the rows that a model learns from."""
    return Provenance(
        label=label,
        label_rule={},
        reference_years=pipeline.region.dates.reference_years,
        utc_offset_hours=pipeline.region.utc_offset_hours,
        ground=ground_of(pipeline.feature_grid.cell_features.static),
        periods=[(run[0], run[-1]) for run in stretches(days)],
        data_fingerprint=fingerprint_of(table),
    )


def fingerprint_of(table: pd.DataFrame) -> str:
    """Return a digest of the rows that a model learns from."""
    return checksum(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())


def miscalibration(expected_over_observed: float) -> str | None:
    """Say what is wrong, if a model expects far too much or too little."""
    if CALIBRATED[0] <= expected_over_observed <= CALIBRATED[1]:
        return None
    return f"it expects {expected_over_observed:.2g} times the fires that happened"


def review(
    pipeline: Pipeline,
    kind: str,
    until_year: int,
    trained: Trained[Any],
    table: pd.DataFrame,
    days: Sequence[date],
) -> dict[str, Any]:
    """Register a model that was trained on `table` as the challenger, and return the metadata of its asset."""
    model, held_out, measures = trained.model, trained.held_out, trained.skill.loc[MODEL, "value"]
    table, facts = table.loc[held_out.index], model.facts
    ordinary = table[~held_out["fire"]]
    drawn = ordinary.sample(min(DRIFT_ROWS, len(ordinary)), random_state=0)
    sample = drawn[["date", *model.features]]
    # MLflow keeps the example, so it holds no record's place.
    x_m, y_m = (axis[len(axis) // 2] for axis in pipeline.grid.centres_m)
    example = sample.head(EXAMPLE_ROWS).rename(columns={"date": "time"}).assign(x=x_m, y=y_m)
    fires, ratio = int(held_out["fire"].sum()), measures["expected_over_observed"]
    against_fwi, built_in = (
        compare(held_out, held_out[MODEL], held_out[method], rival, "in years that it did not see")
        for method, rival in ((FWI, "the Fire Weather Index"), (BUILT_IN, "the built-in model"))
    )
    effects = model.explain(drawn, drawn["cell"].to_numpy(), pd.DatetimeIndex(drawn["date"]))
    champion, relabelled = _against_champion(pipeline, kind, trained, table)
    candidate = Candidate(
        kind=kind,
        until_year=until_year,
        model=model,
        example=example,
        sample=sample,
        label=facts.provenance.label,
        data_fingerprint=facts.provenance.data_fingerprint,
        summary=f"Trained on {describe(days)}, with {fires:,} such fires. In years that it did not see, its AUC was "
        f"{measures['auc']:.3f}, and it expected {ratio:.2f} times the fires that happened. {built_in}",
        parameters=facts.model_dump(
            mode="json", include={"describes", "voltage_factors", "least_area_ha"}, exclude_none=True
        )
        | {"features": model.features, "ridge": facts.form.ridge},
        metrics={f"cv_{name}": value for name, value in measures.items()}
        | {"fires": fires, "days": len(days)},
        baseline=against_fwi,
        champion=champion or built_in,  # which is what a promotion would replace
        miscalibration=miscalibration(ratio),
        relabelled=relabelled,
        sections=[
            Section(
                "Skill against the baselines",
                "Each year is scored by a model that saw none of its fires. Low and high are 95% intervals from "
                "resampling whole days, and auc_behind is how far a method lies below this model.",
                trained.skill.set_axis([f"{method}: {measure}" for method, measure in trained.skill.index]),
            ),
            Section(
                "What drives the model",
                "The mean size of what each term adds to the score. Correlated terms share their credit.",
                effects.abs().mean().sort_values(ascending=False).to_frame("effect"),
            ),
        ],
        tables={"skill": trained.skill.reset_index()},
    )
    return submit(pipeline, candidate)


def compare(rows: pd.DataFrame, ours: Any, theirs: Any, rival: str, where: str) -> Comparison:
    """Compare two methods by how high each ranks the fires among some rows."""
    gains = skill.ranks(rows, ours) - skill.ranks(rows, theirs)
    return Comparison.of(rival, f"gain in AUC {where}", gains, rows.loc[rows["fire"], "date"])


def _against_champion(
    pipeline: Pipeline, kind: str, trained: Trained[Any], table: pd.DataFrame
) -> tuple[Comparison | None, str | None]:
    """Compare on the days that the champion did not see, and tell if the records that both saw have changed."""
    if not (version := pipeline.registry.champion(kind)):
        return None, None
    rival = f"the champion (version {version.number})"
    try:
        champion = pipeline.line_risk.models.load(version)
        unseen = ~table["date"].dt.date.map(champion.trained_on).to_numpy(bool)
        rows, relabelled = trained.held_out[unseen], _relabelled(trained.model, champion)
        if not rows["fire"].any() or rows["fire"].all():
            return Comparison(rival, "it was trained on all of these fires"), relabelled
        theirs = champion.on_rows(table[unseen])
    except FireOpsError as error:
        return Comparison(rival, f"it cannot score this data ({str(error).rstrip('.')})"), None
    return compare(rows, rows[MODEL], theirs, rival, "on days that neither saw"), relabelled


def _relabelled(ours: LineFireModel, champion: LineFireModel) -> str | None:
    """Notice lost or added records, in the years before the champion's last, which it may have seen in part."""
    assert ours.past
    assert champion.past
    new, old = (
        past.totals.groupby("year")[["observed", "exposure"]].sum() for past in (ours.past, champion.past)
    )
    years = new.index[:-1].intersection(old.index[:-1])
    moved = (np.abs(new.loc[years] - old.loc[years]) > RELABELLED_SHARE * old.loc[years]).any(axis=1)
    return f"the totals of {', '.join(map(str, years[moved]))} moved by over a tenth" if moved.any() else None
