import lightgbm as lgb
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fire_ops.occurrence.trees import BLOCK_CELLS, REPEATABLE, TreeScorer


def trained(rows, rounds=15, categories="auto", **parameters):
    fire = np.nan_to_num(rows[:, 0] * rows[:, 1]) + np.isnan(rows[:, 2]) + rows[:, 3] % 2 > 0.9
    data = lgb.Dataset(rows, fire, categorical_feature=categories)
    return lgb.train(REPEATABLE | {"min_data_in_leaf": 3, "min_data_per_group": 3} | parameters, data, rounds)


def assert_identical(booster, rows):
    ours = TreeScorer(booster)(dict(zip(booster.feature_name(), rows.T, strict=True)))
    np.testing.assert_array_equal(ours, booster.predict(rows, raw_score=True, num_threads=1))


@settings(max_examples=12)
@example(0, 4, 0.2, BLOCK_CELLS + 1)
@example(0, 5, 0.2, 100)
@example(0, 8, 0.2, 100)
@example(0, 9, 0.2, 100)
@given(st.integers(0, 999), st.integers(2, 32), st.sampled_from([0, 0.2]), st.integers(1, 3 * BLOCK_CELLS))
def test_scores_are_lightgbms_to_the_bit(seed, leaves, share_missing, count):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(600, 4)).astype("f4")
    rows[:, :3][rng.uniform(size=(600, 3)) < share_missing] = np.nan
    booster = trained(rows, num_leaves=leaves)
    edges = booster.trees_to_dataframe()["threshold"].dropna().to_numpy(float).clip(-1e30, 1e30).astype("f4")
    awkward = np.r_[edges, np.nextafter(edges, np.float32(9)), np.nan, np.inf, -np.inf, 0].astype("f4")

    assert_identical(booster, rng.choice(awkward, (count, 4)))


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(2, 32), st.sampled_from([0, 0.2]), st.sampled_from([2, 4, 12, 70]))
def test_categories_too_known_or_not(seed, leaves, share_missing, kinds):
    rng = np.random.default_rng(seed)
    rows = np.c_[rng.normal(size=(2000, 3)), 3 * rng.integers(kinds, size=2000)].astype("f4")
    rows[rng.uniform(size=rows.shape) < share_missing] = np.nan
    booster = trained(rows, categories=[3], num_leaves=leaves)
    assert "==" in set(booster.trees_to_dataframe()["decision_type"])
    odd = [np.nan, np.inf, -np.inf, -0.5, 1e9, 1e20]
    rows[:, 3] = rng.choice(np.r_[np.arange(-2, 3 * kinds + 2, 0.5), np.repeat(odd, kinds)], len(rows))

    assert_identical(booster, rows)


@pytest.mark.parametrize("beyond", [{"num_leaves": 60}, {"zero_as_missing": True}, {"linear_tree": True}])
def test_trees_that_it_would_score_wrongly_are_refused(beyond):
    rows = np.random.default_rng(0).normal(size=(5000, 4))
    with pytest.raises(ValueError, match="Trees must"):
        TreeScorer(trained(rows, **beyond))
