"""Train the lightning model on a region's records, judge it, and submit it for review."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fire_ops.errors import FireOpsError
from fire_ops.lightning import checks
from fire_ops.lightning.model import LightningModel
from fire_ops.lightning.recipes import QUICK, Settings
from fire_ops.lightning.records import Split, split_records
from fire_ops.lightning.sites import SiteWeather
from fire_ops.lightning.study import Study, run_study
from fire_ops.lightning.support import blurred
from fire_ops.products.catalog import Pipeline
from fire_ops.products.lightning import Facts, LightningVersion
from fire_ops.products.lightning_inputs import grid_weather
from fire_ops.products.periods import first_settled_day
from fire_ops.reports.lightning_card import card_sections, summary
from fire_ops.schema.days import between
from fire_ops.store import checksum
from fire_ops.training import labelled
from fire_ops.training.review import Candidate, Comparison, submit

EXAMPLE_ROWS, DRIFT_ROWS = 200, 5000


class Prepared(NamedTuple):
    """The records by their use, with their weather."""

    split: Split
    weather: SiteWeather | None
    facts: Facts


def unfinished_labels(pipeline: Pipeline, days: Sequence[date]) -> list[date]:
    """Return the days for which the lightning records are not yet complete."""
    _, last = pipeline.lightning_index.inputs.period
    return [day for day in days if day > last]


def train(pipeline: Pipeline, until_year: int) -> dict[str, Any]:
    """Register a challenger, and return the metadata of its asset."""
    last = min(labelled.training_end(pipeline.region, until_year), pipeline.lightning_index.inputs.period[1])
    split, weather, facts = _prepare(pipeline, last, None, last.year)
    pipeline.registry.champion("lightning")  # a registry that is down should not cost a training
    model = LightningModel.fit(split, weather, _settings(pipeline, quick=False))
    version, card, held_out = LightningVersion(model, facts), model.card, split.calibration
    fires = pd.concat([split.training, held_out], ignore_index=True).drop(columns="cause", errors="ignore")
    nll, coverage = checks.held_out_nll(model, held_out), checks.later_coverage(model, held_out)
    baseline_nll = checks.gaussian_nll(split.training, held_out)
    estimates = {"cv_coverage_80": coverage, "cv_lift_auc": card.lift_auc}
    candidate = Candidate(
        kind="lightning",
        until_year=until_year,
        model=version,
        example=blurred(fires.tail(EXAMPLE_ROWS)),
        sample=fires.sample(min(DRIFT_ROWS, len(fires)), random_state=0)[["date", *card.weather.variables]],
        label="how typical the weather is of recorded lightning fires, which is no probability of fire",
        data_fingerprint=checksum(pd.util.hash_pandas_object(fires, index=False).to_numpy().tobytes()),
        summary=summary(model, split, coverage),
        parameters=pd.json_normalize(asdict(card.settings)).iloc[0].to_dict()
        | facts.model_dump(mode="json")
        | {"weather_source": card.weather_source, "sectors": version.sectors},
        metrics={"fires": len(fires), "cv_mean_nll": float(nll.mean())}
        | {name: estimate.value for name, estimate in estimates.items() if estimate},
        baseline=_compare("one Gaussian", "in the calibration years", baseline_nll - nll, held_out),
        champion=_against_champion(pipeline, version, held_out),
        miscalibration=checks.miscalibration(coverage),
        sections=card_sections(model, split),
    )
    return submit(pipeline, candidate)


def study(pipeline: Pipeline, train_until: int | None, calibrate_until: int | None, quick: bool) -> Study:
    """Run the study on the region. Unless told otherwise, it tests on the records' last year."""
    inputs, region = pipeline.lightning_index.inputs, pipeline.region
    last = min(inputs.period[1], region.last_day)
    if not calibrate_until:
        calibrate_until = train_until + inputs.settings.calibration_years if train_until else last.year - 1
    labelled.training_end(region, calibrate_until)  # the normals must not have seen the test years
    split, weather, _ = _prepare(pipeline, last, train_until, calibrate_until)
    if not weather:
        raise FireOpsError(
            "The study needs ordinary days, which the records' own weather lacks: drop lightning.own_weather."
        )
    return run_study(split, weather, _settings(pipeline, quick))


def _settings(pipeline: Pipeline, quick: bool) -> Settings:
    chosen = pipeline.lightning_index.inputs.settings
    return replace(QUICK if quick or chosen.effort == "quick" else Settings(), method=chosen.method)


def _prepare(pipeline: Pipeline, last: date, train_until: int | None, calibrate_until: int) -> Prepared:
    """Split the records up to `last`. Nothing later is read."""
    inputs, dates = pipeline.lightning_index.inputs, pipeline.region.dates
    first, train_until = inputs.period[0], train_until or calibrate_until - inputs.settings.calibration_years
    on_grid = not (inputs.settings.stations or inputs.settings.own_weather)
    first = max(first, first_settled_day(dates)) if on_grid else first
    if first.year > train_until:
        raise FireOpsError(
            f"Lightning records with settled weather begin on {first}, which leaves none up to {train_until} to "
            "train on: train until a later year, or lower lightning.calibration_years."
        )
    fires, weather = inputs.fires(first, last), None
    if on_grid:
        labelled.require_observed_features(pipeline, days := between(first, last))
        weather = grid_weather(inputs.daily_grid(days))
    elif inputs.settings.stations:
        weather = inputs.station_weather(train_until, last)
    facts = Facts(period=(first, last), train_until=train_until, reference_years=dates.reference_years)
    return Prepared(split_records(fires, weather, train_until, calibrate_until), weather, facts)


def _compare(rival: str, where: str, gains: np.ndarray, fires: pd.DataFrame) -> Comparison:
    return Comparison.of(rival, f"gain in mean log-likelihood {where}", gains, fires["date"])


def _against_champion(
    pipeline: Pipeline, ours: LightningVersion, held_out: pd.DataFrame
) -> Comparison | None:
    """Compare on the newest year. It only calibrates the new flow, so nothing has to be fitted again."""
    if not (version := pipeline.registry.champion("lightning")):
        return None
    rival, year = f"the champion (version {version.number})", held_out["date"].max().year
    newest = held_out[held_out["date"].dt.year == year]
    try:
        champion: LightningVersion = pipeline.registry.load(version)
        champion.require_setting(pipeline.grid, pipeline.region.dates.reference_years)
        if champion.facts.train_until >= year:
            return Comparison(rival, f"its flow was trained on {year}, the newest year here")
        theirs, own = champion.model.card.weather, ours.model.card.weather
        if (champion.weather_source, theirs.variables, theirs.steps) != (
            ours.weather_source,
            own.variables,
            own.steps,
        ):
            return Comparison(rival, "it was fitted on other weather, so the likelihoods do not compare")
        gains = checks.held_out_nll(champion.model, newest) - checks.held_out_nll(ours.model, newest)
    except FireOpsError as error:
        return Comparison(rival, f"it cannot score this data ({str(error).rstrip('.')})")
    return _compare(rival, f"on {year}, on which neither flow was trained", gains, newest)
