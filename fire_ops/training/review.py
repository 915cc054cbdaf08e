"""Register a trained model of any kind with all that a reviewer needs, and promote one.

A kind of model builds a `Candidate` and calls `submit`.
"""

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.lightning.intervals import Estimate, clustered
from fire_ops.products.catalog import Pipeline
from fire_ops.reports.document import Section, page
from fire_ops.reports.drift import drift_section
from fire_ops.training.rehearsal import Rehearsal
from fire_ops.training.retraining import awaited

if TYPE_CHECKING:
    from fire_ops.registry import Model

CARD_FILE, SAMPLE_FILE = "model_card.html", "data_sample.parquet"
BETTER, WORSE, UNCLEAR = "better", "worse", "cannot tell"
NO_OBJECTION = "none"
FEWEST_DATES = 10
"""With fewer, resampling gives an interval that is far too narrow."""


class Comparison(NamedTuple):
    """The new recipe against a rival, on data that neither was fitted on."""

    rival: str
    basis: str
    """The measure and the data, as in `whole-grid AUC on 2019`, or else why there is no gain to state."""
    gain: Estimate | None = None

    @classmethod
    def of(cls, rival: str, basis: str, gains: np.ndarray, dates: pd.Series) -> Self:
        """Take each fire's date, and by how much the new recipe did better there than the rival."""
        if dates.nunique() < FEWEST_DATES:
            return cls(rival, f"fires on {dates.nunique()} days are too few to judge {basis}")
        return cls(rival, basis, clustered(lambda rows: gains[rows], dates))

    @property
    def verdict(self) -> str:
        if not self.gain or self.gain.low <= 0 <= self.gain.high:
            return UNCLEAR
        return BETTER if self.gain.low > 0 else WORSE

    def __str__(self) -> str:
        numbers = ": {:+.4f} (95% interval {:+.4f} to {:+.4f})".format(*self.gain) if self.gain else ""
        return f"Against {self.rival}: {self.verdict}; {self.basis}{numbers}."


class Candidate(NamedTuple):
    """A trained model, with all that its review needs."""

    kind: str
    until_year: int
    model: "Model"
    example: pd.DataFrame
    """Rows as `model.predict` takes them. They give the signature, and must score the same after a reload.

    MLflow keeps the first few, which therefore hold no record's exact place.
    """
    sample: pd.DataFrame
    """A few thousand rows of the training data, as `date` and numeric columns, to measure drift."""
    label: str
    data_fingerprint: str
    summary: str
    """A few sentences on the data and the skill."""
    parameters: Mapping[str, Any]
    metrics: Mapping[str, float]
    """Those that start with `cv_` become tags, and `train` prints them."""
    baseline: Comparison
    """With the simplest baseline."""
    champion: Comparison | None
    """Of the recipe fitted without the newest year. None only if there is no champion."""
    miscalibration: str | None
    """What is wrong, if the model is badly calibrated."""
    relabelled: str | None = None
    """What differs, if the labels of days that the champion also saw are no longer the same."""
    sections: Sequence[Section] = ()
    tables: Mapping[str, pd.DataFrame] = {}
    """Trials and folds: one CSV file each, and not a run each, which would flood the server."""


def submit(pipeline: Pipeline, candidate: Candidate) -> dict[str, Any]:
    """Register the candidate as the challenger, and return the metadata of its asset."""
    region, registry = pipeline.region, pipeline.registry
    champion = registry.champion(candidate.kind)
    facts = {"trained_until": str(candidate.until_year), "simulated": str(region.simulated).lower()}
    # A year that was trained on in part is still due for the sensor.
    years = range(candidate.until_year, region.dates.first_day.year - 1, -1)
    facts["complete_until"] = str(
        next((year for year in years if not awaited(pipeline, candidate.kind, year)), 0)
    )
    logged = registry.log(
        candidate.kind, candidate.model, candidate.example, candidate.parameters, candidate.metrics, facts
    )
    scores = (model.predict(candidate.example) for model in (candidate.model, registry.reload(logged)))
    objections = _objections(candidate, reloads=pd.DataFrame.equals(*scores))
    earlier = champion and registry.file_of(champion, SAMPLE_FILE)
    drift = drift_section(pd.read_parquet(io.BytesIO(earlier)) if earlier else None, candidate.sample)
    verdict = candidate.champion.verdict if candidate.champion else "no champion"
    findings = [
        f"Do not promote: it {objections}." if objections else "It passes every check for promotion.",
        str(candidate.champion or "There is no champion to compare it with."),
        str(candidate.baseline),
        candidate.summary,
        f"Drift: {drift.text}",
    ]
    title = f"{region.display_name}: {candidate.kind} model, trained until {candidate.until_year}"
    identity = {"label": candidate.label, "data_fingerprint": candidate.data_fingerprint}
    settings = pd.DataFrame({"value": {**identity, **candidate.parameters}})
    sections = [Section("Verdict", "\n".join(findings)), *candidate.sections, drift]
    files = {
        CARD_FILE: page(title, [*sections, Section("Label, data and parameters", table=settings)]).encode(),
        SAMPLE_FILE: candidate.sample.to_parquet(index=False),
    }
    for name, table in candidate.tables.items():
        files[f"{name}.csv"] = table.assign(region=region.display_name).to_csv(index=False).encode()
    description = "\n\n".join(
        [
            f"**{title}**: {candidate.label}. [Model card]({logged.page_of(CARD_FILE)})",
            "\n".join(f"- {finding}" for finding in findings),
            # MLflow's most prominent button does something else.
            "To approve it, add `champion` under Aliases. (*Promote model* only makes a copy.)",
        ]
    )
    tags = {"against_champion": verdict, "objections": objections or NO_OBJECTION}
    skill = {name: f"{value:.3f}" for name, value in candidate.metrics.items() if name.startswith("cv_")}
    version = registry.register(
        logged, description, facts | tags | skill | {"data_fingerprint": candidate.data_fingerprint}, files
    )
    return {"model": version.name, "version": version.number, **tags, **candidate.metrics}


def promote(pipeline: Pipeline, kind: str, number: int, despite_objections: bool) -> str | None:
    """Make a version the champion, unless a night would refuse it, and return what its review objects to."""
    registry = pipeline.registry
    version = registry.version(kind, number)
    objections = registry.tags(kind)[number].get("objections", "has no finished review")
    if objections != NO_OBJECTION and not despite_objections:
        raise FireOpsError(
            f"{version.name} version {number} stays the challenger, as it {objections}: read its card in MLflow, "
            f"and to use it anyway run `fire-ops promote {kind} {number}`."
        )
    rehearsal = Rehearsal(pipeline.region)
    rehearsal.context.registry = registry  # a night's own would make do with its copy
    rehearsal.try_out(version)
    registry.promote(version)
    return None if objections == NO_OBJECTION else objections


def _objections(candidate: Candidate, reloads: bool) -> str:
    faults = {
        "does not reload to the same scores": not reloads,
        f"does not clearly beat {candidate.baseline.rival}": candidate.baseline.verdict != BETTER,
        f"is badly calibrated ({candidate.miscalibration})": candidate.miscalibration,
        f"has other labels than the champion ({candidate.relabelled})": candidate.relabelled,
        "is clearly worse than the champion": candidate.champion and candidate.champion.verdict == WORSE,
    }
    return " and ".join(fault for fault, found in faults.items() if found)
