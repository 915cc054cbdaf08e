import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.occurrence import skill, tuning
from fire_ops.occurrence.baselines import FWI, MODEL, PAST_FIRES, cross_validate
from fire_ops.occurrence.history import FireHistory
from fire_ops.occurrence.learner import FIRST_GUESS
from fire_ops.occurrence.model import OccurrenceModel
from fire_ops.occurrence.outbreaks import outbreaks
from fire_ops_tests.occurrence import worlds
from fire_ops_tests.occurrence.worlds import DAYS, FUEL, GRID, PROVENANCE

CELLS, DAY = np.arange(GRID.size), date(2019, 7, 1)
FIRES = worlds.draw_fires()


@pytest.fixture(scope="module")
def trainer():
    return worlds.trainer_of(FIRES)


@pytest.fixture(scope="module")
def model(trainer):
    return trainer.model(worlds.recipe_of(trainer), PROVENANCE, (99, 95, 80, 50))


@pytest.fixture(scope="module")
def whole_grid(model):
    return np.array([model.on_day(day, worlds.features(day, CELLS)) for day in DAYS])


def test_the_whole_grid_expects_as_many_fires_as_burned_and_follows_the_true_chance(whole_grid):
    assert whole_grid.sum() / len(FIRES) == pytest.approx(1, abs=0.07)
    assert np.corrcoef(logit(whole_grid).ravel(), logit(worlds.CHANCE).ravel())[0, 1] > 0.93


def test_classes_start_at_their_percentiles_of_all_cell_days(model, whole_grid):
    shares = np.bincount(model.classify(whole_grid).ravel()) / whole_grid.size
    assert shares == pytest.approx([0, 0.01, 0.04, 0.15, 0.30, 0.50], rel=0.12)


def test_a_break_belongs_to_the_higher_class_and_no_value_is_unknown():
    probability = np.array([0.4, 0.39, 0.3, 0.2, 0.1, 0.09, np.nan], "f4")
    assert skill.classify(probability, (0.4, 0.3, 0.2, 0.1)).tolist() == [1, 2, 2, 3, 4, 5, 0]


def test_a_missing_value_or_a_place_outside_is_unknown(model):
    x_m, y_m = (axis[:3] for axis in GRID.centres_m)
    table = pd.DataFrame({"time": pd.Timestamp(DAY), "x": x_m, "y": y_m, **worlds.features(DAY, CELLS[:3])})
    table.loc[1, "fwi"], table.loc[2, "x"] = np.nan, 0

    result = model.predict(table)

    assert result["probability"].isna().tolist() == [False, True, True]
    assert result["danger_class"].tolist()[1:] == [0, 0]


def test_record_weather_keeps_raising_the_chance(model):
    usual = worlds.features(DAY, CELLS)
    chances = [
        model.on_day(DAY, usual | {"fwi_anomaly": np.full(GRID.size, level)}) for level in range(-3, 9)
    ]
    assert (np.diff(chances, axis=0) > 0).all()


def test_shap_values_add_up_to_the_log_odds(model):
    columns = worlds.features(DAY, CELLS)
    effects = model.explain(columns, CELLS, pd.DatetimeIndex([DAY]))
    assert np.ptp(logit(model.on_day(DAY, columns).astype(float)) - effects.sum(axis=1)) < 1e-4
    assert effects.abs().mean().idxmax() in ("fwi_anomaly", "fuel_share")


def test_it_reloads_to_the_same_scores_and_refuses_other_inputs(model, tmp_path):
    model.save(tmp_path)
    again, columns = OccurrenceModel.load(tmp_path), worlds.features(DAY, CELLS)

    np.testing.assert_array_equal(again.on_day(DAY, columns), model.on_day(DAY, columns))
    assert "cems_fwi" not in again.facts.features
    assert "gust_max_ms" in again.facts.absent_features
    with pytest.raises(FireOpsError, match="trained with fwi, which the data of 2019-07-01 lacks"):
        again.on_day(DAY, {name: values for name, values in columns.items() if name != "fwi"})
    with pytest.raises(FireOpsError, match="reference_years changed"):
        again.require_setting(GRID, (2016, 2018))
    with pytest.raises(FireOpsError, match="boundary or grid changed"):
        again.require_setting(Grid(GRID.crs, 5000, GRID.west_m, GRID.north_m, GRID.inside), (2016, 2017))


@pytest.mark.parametrize("few", [FIRES[:: len(FIRES) // 40], FIRES[FIRES["date"].dt.year == 2017]])
def test_too_few_fires_or_years_are_refused(few):
    with pytest.raises(FireOpsError, match="needs 50 fire events over two years"):
        worlds.trainer_of(few)


def test_held_out_skill_nears_the_truths_and_beats_the_simple_baselines(trainer):
    table, scores = trainer.table, cross_validate(trainer, worlds.recipe_of(trainer))
    truth = worlds.CHANCE[(table["date"] - pd.Timestamp(DAYS[0])).dt.days, table["cell"]]
    auc = {name: skill.ranks(table, score.to_numpy()).mean() for name, score in scores.items()}

    assert auc[MODEL] == pytest.approx(skill.ranks(table, truth).mean(), abs=0.02)
    assert auc[MODEL] > auc[FWI] + 0.03 > auc[PAST_FIRES]
    assert skill.miscalibration(table, scores[MODEL].to_numpy()) is None
    assert "overall" in skill.miscalibration(table, 3 * scores[MODEL].to_numpy())
    assert "top 5%" in skill.miscalibration(table, scores[MODEL].mean() * (1 + scores[MODEL].to_numpy()))


def test_measures_agree_with_scikit_learn_and_tell_where_from_when(trainer):
    table, score = trainer.table, trainer.table["fwi"].round().to_numpy()
    counted = table["new_fire"] | skill.is_background(table)
    of_place = skill.measures(table, table["fuel_share"].to_numpy())

    assert skill.ranks(table, score).mean() == pytest.approx(
        roc_auc_score(table["fire"][counted], score[counted])
    )
    assert of_place["auc_same_cell"] == 0.5 < of_place["auc_same_day"] - 0.1
    assert skill.measures(table, table["date"].dt.day.to_numpy())["auc_same_day"] == 0.5


def test_shuffled_labels_score_a_half():
    shuffled = np.random.default_rng(0).permutation(worlds.CHANCE.ravel()).reshape(worlds.CHANCE.shape)
    trainer = worlds.trainer_of(worlds.draw_fires(shuffled))
    scores = cross_validate(trainer, worlds.recipe_of(trainer))
    assert skill.ranks(trainer.table, scores[MODEL].to_numpy()).mean() == pytest.approx(0.5, abs=0.05)


def with_other_fires_in(year):
    other = worlds.draw_fires(worlds.CHANCE[:, ::-1], seed=2)
    mixed = pd.concat([FIRES[FIRES["date"].dt.year != year], other[other["date"].dt.year == year]])
    return mixed.sort_values("date", ignore_index=True)


def test_a_fold_knows_nothing_of_its_years_fires_not_even_through_density(trainer):
    other, recipe = worlds.trainer_of(with_other_fires_in(2017)), worlds.recipe_of(trainer)
    rows = trainer.rows_of([2017], [2017])

    def scores(of):
        scorer = of.fitter(recipe.learner, recipe.features, [2017])(recipe.parameters)
        history = of.history.columns(rows["cell"].to_numpy(), pd.DatetimeIndex(rows["date"]), [2017])
        return scorer(rows.assign(**history)) + of.offset(scorer, [2017])

    np.testing.assert_array_equal(scores(trainer), scores(other))


def test_no_feature_uses_a_fire_of_its_own_year():
    first, second = (FireHistory.of(GRID, fires, fires, FUEL) for fires in (FIRES, with_other_fires_in(2018)))
    for day, same in (("2018-08-01", True), ("2019-08-01", False)):
        ours, theirs = (history.columns(CELLS, pd.DatetimeIndex([day])) for history in (first, second))
        assert {np.array_equal(ours[name], theirs[name]) for name in ours} == {same}


def test_fire_history_changes_no_more_on_the_first_of_a_month_than_on_other_days():
    history, days = FireHistory.of(GRID, FIRES, FIRES, FUEL), pd.date_range("2021-01-01", "2022-01-15")
    maps = np.array([list(history.columns(CELLS, days[[day]]).values()) for day in range(len(days))])
    steps = np.abs(np.diff(maps, axis=0)).mean(axis=(1, 2))
    firsts = np.flatnonzero(days[1:].day == 1)
    np.testing.assert_allclose(steps[firsts], steps[firsts - 1], rtol=0.1)
    assert steps.min() > 0

    # Training asks for many days at once, and gets what a map does.
    rows = history.columns(np.full(len(days), 7), days)
    np.testing.assert_array_equal(np.transpose(list(rows.values())), maps[:, :, 7])


def test_a_model_that_learned_from_monthly_history_is_served_it(trainer, tmp_path):
    trainer.model(worlds.recipe_of(trainer), worlds.PROVENANCE, (99, 95, 80, 50)).save(tmp_path)

    def changes_within_a_month():
        model, columns = OccurrenceModel.load(tmp_path), worlds.features(worlds.DAYS[0], CELLS)
        return not np.array_equal(*(model.on_day(date(2021, 3, day), columns) for day in (1, 31)))

    assert changes_within_a_month()
    facts = json.loads((tmp_path / "model.json").read_text())
    del facts["history_by_day"]
    (tmp_path / "model.json").write_text(json.dumps(facts))
    assert not changes_within_a_month()


def test_tuning_starts_from_the_first_guess_and_ignores_the_newest_year(trainer):
    recipe, trials = tuning.default_recipe(trainer, 2)
    _, others = tuning.default_recipe(worlds.trainer_of(with_other_fires_in(2019)), 2)

    pd.testing.assert_frame_equal(trials, others)
    assert trials.loc[0, list(FIRST_GUESS)].to_dict() == FIRST_GUESS
    assert trials.loc[trials["inner_auc"].idxmax(), list(FIRST_GUESS)].to_dict() == recipe.parameters


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 70)), min_size=1, max_size=25, unique=True))
def test_outbreaks_match_a_comparison_of_all_pairs(pairs):
    day, cell = np.array(sorted(pairs)).T
    x_m, y_m = (axis[cell] for axis in GRID.centres_m)
    near = (np.hypot(x_m[:, None] - x_m, y_m[:, None] - y_m) <= 10_000) & (abs(day[:, None] - day) <= 3)

    new, share = outbreaks(GRID, pd.DataFrame({"date": np.datetime64("2019-06-01") + day, "cell": cell}))

    np.testing.assert_array_equal(new, ~np.tril(near, -1).any(axis=1))
    np.testing.assert_allclose(share, 1 / near.sum(axis=1))
