import lightgbm as lgb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.occurrence.trees import REPEATABLE, TreeScorer


def trained(rows, rounds=15, categories="auto", **parameters):
    fire = np.nan_to_num(rows[:, 0] * rows[:, 1]) + np.isnan(rows[:, 2]) + rows[:, 3] % 2 > 1
    data = lgb.Dataset(rows, fire, categorical_feature=categories)
    return lgb.train(REPEATABLE | {"min_data_in_leaf": 3} | parameters, data, rounds)


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(2, 32), st.sampled_from([0, 0.2]), st.integers(1, 1200))
def test_scores_are_lightgbms_to_the_bit(seed, leaves, share_missing, count):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(600, 4)).astype("f4")
    rows[:, :3][rng.uniform(size=(600, 3)) < share_missing] = np.nan
    booster = trained(rows, num_leaves=leaves)
    edges = booster.trees_to_dataframe()["threshold"].dropna().to_numpy(float).clip(-1e30, 1e30).astype("f4")
    edges = edges[abs(edges) > 1e-30]  # LightGBM rounds anything smaller to zero
    awkward = np.r_[edges, np.nextafter(edges, np.float32(9)), np.nan, np.inf, -np.inf, 0].astype("f4")
    new = rng.choice(awkward, (count, 4))

    ours = TreeScorer(booster)(dict(zip(booster.feature_name(), new.T, strict=True)))

    np.testing.assert_array_equal(ours, booster.predict(new, raw_score=True, num_threads=1))


@pytest.mark.parametrize("beyond", [{"num_leaves": 60}, {"categories": [3]}])
def test_trees_that_it_would_score_wrongly_are_refused(beyond):
    rows = np.random.default_rng(0).normal(size=(5000, 4))
    rows[:, 3] = np.arange(5000) % 6
    with pytest.raises(ValueError, match="at most 32 leaves"):
        TreeScorer(trained(rows, **beyond))
