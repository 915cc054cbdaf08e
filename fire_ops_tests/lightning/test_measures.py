import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score

from fire_ops.lightning import baselines
from fire_ops.lightning.density import FlowDensity
from fire_ops.lightning.dequantise import RecordingSteps, rain_parts_mm
from fire_ops.lightning.encoding import WeatherEncoder
from fire_ops.lightning.flow import FlowSize
from fire_ops.lightning.intervals import auc, clustered
from fire_ops.lightning.mci import categories, mci
from fire_ops.lightning.variables import TEMPERATURES, same_day_weights

STEPS = RecordingSteps(0.1, 0.1)


def test_mci_matches_a_worked_case_with_ties():
    # Of 1, 2, 2 and 5, four are at least 0 or 1, three at least 2, one at least 3 or 5, and none at least 6.
    index = mci(np.array([0, 1, 2, 3, 5, 6, np.nan]), np.array([2.0, 5, 1, 2]))
    np.testing.assert_array_equal(index, [100, 100, 80, 40, 40, 20, np.nan])


def test_each_category_includes_its_lower_bound():
    named = categories(np.array([4.9, 5, 49.9, 50, 79.9, 80, 100])).tolist()
    assert named == ["strongly atypical", *["low or boundary"] * 2, *["moderate"] * 2, *["high"] * 2]


def test_same_day_weights():
    days = pd.DataFrame({"date": pd.to_datetime(["2020-07-01"] * 4 + ["2020-07-02"])})
    assert same_day_weights(days).tolist() == [0.5, 0.5, 0.5, 0.5, 1]


def test_recording_steps_are_found(split):
    days = split.training
    fahrenheit = (((days[TEMPERATURES] * 1.8).round()) / 1.8).round(1)
    inches = ((days[["rain_mm", "rain_prev1d_mm"]] / 0.254).round() * 0.254).round(1)
    assert RecordingSteps.of(days) == STEPS
    assert RecordingSteps.of(days.assign(**fahrenheit, **inches)) == RecordingSteps(5 / 9, 0.254)


@given(seed=st.integers(0, 10_000))
def test_dequantising_stays_within_a_step_and_keeps_the_windows_nested(split, seed):
    days = split.training
    spread = RecordingSteps(0.5, 0.2).dequantise(days, seed)
    assert 0.24 < (spread[TEMPERATURES] - days[TEMPERATURES]).abs().max(axis=None) <= 0.25
    added_mm = rain_parts_mm(spread) - rain_parts_mm(days)
    assert 0 < added_mm.min() < 0.19 < added_mm.max() < 0.2001


@pytest.mark.parametrize("increments", [False, True])
def test_an_encoders_jacobian_matches_finite_differences(split, increments):
    encoder = WeatherEncoder.of(split.training, STEPS, increments=increments)
    days = STEPS.dequantise(split.test, seed=None)
    values, log_jacobian = encoder(days)
    nudged = [encoder(days.assign(**{name: days[name] + 1e-7}))[0] for name in encoder.variables]
    jacobians = (np.stack(nudged, axis=-1) - values[..., None]) / 1e-7
    np.testing.assert_allclose(np.linalg.slogdet(jacobians).logabsdet, log_jacobian, atol=1e-3)


def test_flows_and_baselines_score_in_the_same_units(split):
    encoder = WeatherEncoder.of(split.training, STEPS, increments=False)
    days = STEPS.dequantise(split.test, seed=0)
    untrained = FlowDensity.untrained(encoder, None, FlowSize(layers=1), [0])
    normal = baselines.Baseline(encoder, [multivariate_normal(torch.zeros(11)).logpdf], None)
    np.testing.assert_allclose(untrained.nll(days), normal.nll(days), atol=0.01)


def test_kernel_density_matches_its_definition():
    centres, points = np.array([[[0.0, 0], [1, 2]]]), np.array([[0.5, 0.5], [3, -1]])
    kernels = [multivariate_normal(centre, 0.7**2).pdf(points) for centre in centres[0]]
    log_density = baselines._kernels(centres, np.array([1.0, 3]), 0.7, 0)(points)
    np.testing.assert_allclose(np.exp(log_density), 0.25 * kernels[0] + 0.75 * kernels[1])


def test_copies_of_a_date_do_not_narrow_an_interval():
    values, dates = np.random.default_rng(0).normal(size=100), pd.Series(pd.date_range("2020", periods=100))
    once = clustered(lambda rows: values[rows].mean(), dates)
    copied = clustered(lambda rows: values.repeat(9)[rows].mean(), dates.repeat(9))
    assert copied == pytest.approx(once)
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)


def test_auc_with_ties_matches_scikit_learn():
    generator = np.random.default_rng(0)
    of_fires, of_days = generator.integers(1, 5, 30), generator.integers(0, 4, 90)
    fires = pd.DataFrame({"date": pd.date_range("2020", periods=10).repeat(3)})
    skill = auc(of_fires, of_days, fires, pd.DataFrame({"fire": np.arange(30).repeat(3)}))
    assert skill.value == pytest.approx(roc_auc_score(np.arange(120) < 30, np.r_[of_fires, of_days]))
    assert skill.low < skill.value < skill.high
