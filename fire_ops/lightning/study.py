"""The paper's whole experiment, with the default model beside it. Test years are only ever scored."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fire_ops.lightning import baselines
from fire_ops.lightning.density import FlowDensity
from fire_ops.lightning.encoding import ContextEncoder, WeatherEncoder
from fire_ops.lightning.intervals import Estimate, auc, clustered
from fire_ops.lightning.lift import comparable_days
from fire_ops.lightning.mci import in_80_percent_region, mci
from fire_ops.lightning.model import LightningModel
from fire_ops.lightning.recipes import Settings, default_flows, paper_flow
from fire_ops.lightning.records import Split, require_enough, years_of
from fire_ops.lightning.sites import SiteWeather
from fire_ops.lightning.variables import PLACE, SECTOR, same_day_weights

log = logging.getLogger(__name__)

COVERAGE = 0.8
MISMATCHES = 5  # Wrong contexts a record, for equation 6.

Density = FlowDensity | baselines.Baseline
Statistic = Callable[[np.ndarray], np.ndarray]
"""From row numbers of the test records to one value a seed."""


@dataclass(frozen=True)
class Study:
    """The results of the lightning paper's experiments on one set of records."""

    split: Split
    model: LightningModel
    metrics: pd.DataFrame
    """A row a model. Each metric has `_sd` over seeds, and `_low` and `_high` of its 95% interval."""
    discrimination: pd.DataFrame
    """The AUC of lift, MCI and rain against ordinary days."""
    test_mci: pd.DataFrame
    """A row a test record and a column a model: the mean over seeds."""
    baseline_settings: dict[str, object]


def run_study(split: Split, weather: SiteWeather, settings: Settings) -> Study:
    """Fit all nine models, and score them on one dequantisation of the same records."""
    require_enough(split, "test", f"after {years_of(split.calibration)[-1]}")
    ContextEncoder.of(split.training)(split.test)  # Meet an unseen sector before training, not after.
    flows = _fit_flows(split.training, weather, settings)
    statistical = _fit_baselines(split.training, flows, settings)
    densities: dict[str, Density] = {**statistical, **flows}
    model = LightningModel.calibrated(flows["default"], split, weather, replace(settings, method="default"))

    log.info("Scoring %d test records", len(split.test))
    ordinary = comparable_days(split.test, weather, years_of(split.test))
    steps = model.card.weather.steps
    calibration, test, days = (steps.dequantise(each, seed=0) for each in (*split[1:], ordinary))
    default_nll = flows["default"].nll(test).mean(axis=0)
    rows, test_mci = {}, {}
    for name, density in densities.items():
        calibration_nll, nll = density.nll(calibration), density.nll(test)
        index = _seed_mci(nll, calibration_nll)
        statistics = _statistics(nll, index, default_nll, test)
        if isinstance(density, FlowDensity) and density.context:
            statistics["context_margin"] = _mean_of(_mismatched_nll(density, test) - nll)
        rows[name] = _summary(statistics, test["date"])
        skill = auc(index, _seed_mci(density.nll(days), calibration_nll), test, days)
        rows[name] |= _with_interval("auc_ordinary_days", skill)
        test_mci[name] = index.mean(axis=0)

    discrimination = _discrimination(model, split.test, ordinary, comparable_days(split.test, weather, None))
    lift = discrimination.loc[("lift", "test years")]
    rows["default"] |= _with_interval("auc_ordinary_days", Estimate(*lift))
    metrics = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    tuned = {name: baseline.setting for name, baseline in statistical.items()}
    return Study(split, model, metrics, discrimination, pd.DataFrame(test_mci), tuned)


def _fit_flows(fires: pd.DataFrame, weather: SiteWeather, settings: Settings) -> dict[str, FlowDensity]:
    log.info("Training the paper's three flows on %d records", len(fires))
    unmatched = replace(settings, paper=replace(settings.paper, mismatch_weight=0))
    flows = {
        "nsf": paper_flow(fires, unmatched, conditional=False),
        "st_nsf": paper_flow(fires, unmatched),
        "po_stcnf_cm": paper_flow(fires, settings),
    }
    log.info("Training the default flow")
    flows["ordinary_days"], flows["default"] = default_flows(fires, weather, settings)
    return flows


def _fit_baselines(
    fires: pd.DataFrame, flows: dict[str, FlowDensity], settings: Settings
) -> dict[str, baselines.Baseline]:
    log.info("Tuning the baselines")
    papers, seeds = flows["po_stcnf_cm"].weather, range(settings.seeds)
    # Normal scores from the fires suit the mixture better than the flow's, which are those of all seasons.
    increments = WeatherEncoder.of(fires, papers.steps, increments=True)
    return {
        "gaussian": baselines.gaussian(fires, papers, seeds),
        "gmm": baselines.mixture(fires, papers, seeds),
        "kde": baselines.kernel_density(fires, papers, seeds),
        "gmm_increments": baselines.mixture(fires, increments, seeds),
    }


def _seed_mci(nll: np.ndarray, calibration_nll: np.ndarray) -> np.ndarray:
    return np.stack(list(map(mci, nll, calibration_nll)))


def _mean_of(values: np.ndarray) -> Statistic:
    return lambda rows: values[:, rows].mean(axis=1)


def _statistics(
    nll: np.ndarray, index: np.ndarray, default_nll: np.ndarray, test: pd.DataFrame
) -> dict[str, Statistic]:
    """Section 2.4 of the paper."""
    weights, coverage = same_day_weights(test), _mean_of(in_80_percent_region(index))
    return {
        "mean_nll": _mean_of(nll),
        "median_nll": lambda rows: np.median(nll[:, rows], axis=1),
        "weighted_nll": lambda rows: np.average(nll[:, rows], axis=1, weights=weights[rows]),
        "nll_above_default": _mean_of(nll - default_nll),
        "mean_mci": _mean_of(index),
        "median_mci": lambda rows: np.median(index[:, rows], axis=1),
        "coverage_80": coverage,
        "coverage_error_80": lambda rows: np.abs(coverage(rows) - COVERAGE),
    }


def _mismatched_nll(density: FlowDensity, test: pd.DataFrame) -> np.ndarray:
    """Each record's weather at the place and season of other test records."""
    context, generator = test.filter(["date", *PLACE, SECTOR]), np.random.default_rng(0)
    others = (np.arange(len(test)) + generator.integers(1, len(test), (MISMATCHES, len(test)))) % len(test)
    swapped = (test.assign(**context.iloc[rows].set_axis(test.index)) for rows in others)
    return np.mean([density.nll(each) for each in swapped], axis=0)


def _summary(statistics: dict[str, Statistic], dates: pd.Series) -> dict[str, float]:
    row: dict[str, float] = {}
    for name, statistic in statistics.items():
        row |= _with_interval(name, clustered(statistic, dates))
        row[f"{name}_sd"] = pd.Series(statistic(np.arange(len(dates)))).std()
    return row


def _with_interval(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def _discrimination(
    model: LightningModel, fires: pd.DataFrame, of_test_years: pd.DataFrame, of_same_year: pd.DataFrame
) -> pd.DataFrame:
    """The scores as served, but unmasked, so that every test record counts."""
    scores = {
        "lift": model.card.lift,
        "MCI": model.mci,
        "same-day rain": lambda days: days["rain_mm"].to_numpy(),
    }
    rows = {
        (name, against): auc(score(fires), score(days), fires, days)
        for against, days in (("test years", of_test_years), ("same year", of_same_year))
        for name, score in scores.items()
        if score
    }
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["score", "ordinary days of"]))
