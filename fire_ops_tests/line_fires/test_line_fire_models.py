from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.errors import FireOpsError
from fire_ops.line_fires import ignition, size
from fire_ops.line_fires.model import IgnitionModel, SizeModel
from fire_ops.occurrence.learner import FALLING
from fire_ops_tests.line_fires import world

DAY = date(2021, 7, 1)
ROWS = world.cell_days([DAY])
LATER = world.cell_days(pd.date_range("2021-01-01", "2021-12-31", freq="7D"))


def over_truth(model, rows, truth):
    return model.on_rows(rows).sum() / truth(rows).sum()


@pytest.mark.parametrize("parity", [0, 1])
def test_the_rate_is_per_km_on_dense_and_sparse_lines_alike(trained_ignition, parity):
    rows = LATER[LATER["cell"] % 2 == parity]
    assert over_truth(trained_ignition.model, rows, world.true_rate) == pytest.approx(1, abs=0.15)


def test_lines_that_ignited_in_other_years_get_a_higher_rate(trained_ignition):
    rate, faulty = trained_ignition.model.on_rows(LATER), world.FAULTY[LATER["cell"]]
    assert rate[faulty].mean() / rate[~faulty].mean() == pytest.approx(4, rel=0.25)


def test_the_size_model_finds_the_true_chance(trained_size):
    windy = LATER[LATER["wind_season_anomaly"] > 1]
    for rows in (LATER, windy):
        assert over_truth(trained_size.model, rows, world.true_chance) == pytest.approx(1, abs=0.15)


def test_years_left_out_are_scored_against_the_baselines(trained_ignition):
    skill = trained_ignition.skill
    assert skill.loc[("constant", "auc")].tolist() == pytest.approx([0.5] * 3)
    assert skill.loc[("model", "auc"), "low"] > 0.75
    assert skill.loc[("model", "expected_over_observed"), "value"] == pytest.approx(1, abs=0.1)
    assert (skill.loc[[("built_in", "auc_behind"), ("fwi", "auc_behind")], "low"] > 0).all()


def test_sizes_that_nothing_explains_show_no_skill():
    fires = world.fires_with_areas(3_000)
    fires["area_ha"] = np.random.default_rng(2).permutation(fires["area_ha"])
    auc = size.train(fires, 1, world.GRID, world.PROVENANCE).skill.loc["model", "auc"]
    assert auc["low"] < 0.5 < auc["high"]


@settings(max_examples=20)
@given(level=st.floats(-5, 50), step=st.floats(0.01, 30))
def test_wind_and_dryness_never_lower_a_model(any_model, level, step):
    for name in any_model.facts.form.weather:
        before = {column: ROWS[column].to_numpy() for column in any_model.features}
        before[name] = before[name] + level
        after = before | {name: before[name] + (-step if name in FALLING else step)}
        assert (any_model.on_day(DAY, after) >= any_model.on_day(DAY, before)).all(), name


def test_a_missing_value_gives_none(any_model):
    for name in any_model.features:
        rows = ROWS[:2].assign(**{name: [np.nan, 0.5]})
        assert np.isnan(any_model.on_rows(rows)).tolist() == [True, False], name
    assert any_model.explain(rows, np.arange(2), pd.DatetimeIndex([DAY])).iloc[0].isna().all()


def test_no_rows_give_no_values(any_model):
    assert any_model.on_rows(ROWS[:0]).shape == (0,)


def test_a_missing_feature_is_refused(any_model):
    with pytest.raises(FireOpsError, match="trained with fwi"):
        any_model.on_rows(ROWS.drop(columns="fwi"))


def test_a_saved_model_gives_the_same_values_by_place_and_time(any_model, tmp_path):
    any_model.save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".txt", ".parquet", ".nc"}
    table = ROWS.assign(time=ROWS["date"], x=world.GRID.centres_m[0], y=world.GRID.centres_m[1])
    predicted = type(any_model).load(tmp_path).predict(table)
    np.testing.assert_array_equal(predicted[any_model.quantity], any_model.on_day(DAY, ROWS))


def test_a_place_outside_the_region_has_no_value(trained_size):
    assert trained_size.model.predict(ROWS.assign(time=ROWS["date"], x=-1.0, y=0.0)).isna().all(axis=None)


def test_reasons_add_up_to_the_differences_between_places(any_model):
    reasons = any_model.explain(ROWS, world.CELLS, pd.DatetimeIndex([DAY]))
    assert set(reasons) - set(any_model.features) <= {"day_of_year", "past_ignitions", "past_sizes"}
    value = any_model.on_day(DAY, ROWS).astype(float)
    score = np.log(value if isinstance(any_model, IgnitionModel) else value / (1 - value))
    assert np.ptp(score - reasons.sum(axis=1)) < 1e-4


def test_the_rate_stays_level_on_ground_unlike_any_in_training(trained_ignition):
    model = trained_ignition.model
    for name in model.facts.form.place:
        np.testing.assert_array_equal(*(model.on_day(DAY, ROWS.assign(**{name: far})) for far in (1, 3000)))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"grid": replace(world.GRID, west_m=5_000)}, "grid"),
        ({"reference_years": (2016, 2019)}, "reference_years"),
        ({"utc_offset_hours": 2}, "utc_offset_hours"),
        ({"static": world.STATIC | {"elevation_m": world.STATIC["elevation_m"] * 3.28}}, "elevation_m"),
    ],
)
def test_only_a_built_in_model_serves_another_region(trained_size, change, named):
    region = {
        "grid": world.GRID,
        "static": world.STATIC,
        "reference_years": (2017, 2019),
        "utc_offset_hours": 1,
    }
    trained_size.model.require_region(**region)
    SizeModel.built_in().require_region(**region | change)
    with pytest.raises(FireOpsError, match=named):
        trained_size.model.require_region(**region | change)


def test_the_built_in_files_hold_the_portable_forms():
    assert IgnitionModel.built_in().facts.form == ignition.PORTABLE
    assert SizeModel.built_in().facts.form == size.PORTABLE


def test_a_region_without_roads_trains_without_them():
    fires = world.fires_with_areas(2_500).drop(columns="road_distance_m")
    model = size.train(fires, 1, world.GRID, world.PROVENANCE).model
    assert set(size.OWN.features) - set(model.features) == {"road_distance_m"}


@pytest.mark.parametrize(
    ("areas_ha", "least_ha", "message"),
    [
        ([2, 20, 50, 500], 1, "favour large fires"),
        ([2, 2, np.nan, 500], 1, "25% of the fires have no area"),
        ([200, 300, 400, 500], 200, "start at 200 ha"),
        ([2, 2, 20, 500], 1, "found 50 in 3"),
    ],
)
def test_records_that_cannot_teach_sizes_are_refused(areas_ha, least_ha, message):
    fires = world.fires_with_areas(200).assign(area_ha=areas_ha * 50)
    with pytest.raises(FireOpsError, match=message):
        size.train(fires, least_ha, world.GRID, world.PROVENANCE)
