from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier

from fire_ops.errors import FireOpsError
from fire_ops.features.grid import Grid
from fire_ops.occurrence.paper import LEARNERS, nested
from fire_ops.occurrence.paper.classifier import learner_named
from fire_ops.occurrence.paper.encoding import Encoding, drivers_among
from fire_ops.occurrence.paper.forest import RandomForest
from fire_ops.occurrence.paper.points import PLACE, matched_points
from fire_ops.occurrence.paper.scorer import PaperScorer
from fire_ops.occurrence.paper.study import Study
from fire_ops.occurrence.search import best, tune, year_folds
from fire_ops.processes import workers
from fire_ops_tests.homes import fire_ops
from fire_ops_tests.occurrence import worlds
from fire_ops_tests.occurrence.worlds import GRID, LAND_TYPE

FIRES = worlds.draw_fires()
POINTS = worlds.points_of(FIRES)
TRAIN, TEST = POINTS[POINTS["date"].dt.year < 2019], POINTS[POINTS["date"].dt.year == 2019]
DRIVERS = drivers_among(POINTS.columns)


@pytest.mark.parametrize("cap", [0, 0.1])
def test_each_fire_has_one_buffered_point_on_its_day_and_few_are_off_fuel(cap):
    crowded = Grid(GRID.crs, 2000, GRID.west_m, GRID.north_m, GRID.inside)
    fires = FIRES.assign(x_m=crowded.centres_m[0][FIRES["cell"]], y_m=crowded.centres_m[1][FIRES["cell"]])
    earlier = matched_points(fires[:100], crowded, LAND_TYPE, cap)

    quiet = matched_points(fires[100:], crowded, LAND_TYPE, cap, earlier).query("not fire")

    assert quiet["date"].tolist() == fires["date"][100:].tolist()
    assert pdist(quiet[PLACE]).min() >= 1000
    assert 1000 <= cdist(quiet[PLACE], pd.concat([fires, earlier])[PLACE]).min() < 1050
    assert np.mean(LAND_TYPE[quiet["cell"]] == 0) == pytest.approx(cap, abs=0.005)
    np.testing.assert_array_equal(crowded.cell_at(*quiet[PLACE].to_numpy().T), quiet["cell"])


def test_a_region_without_room_for_the_points_is_refused():
    with pytest.raises(FireOpsError, match="no room"):
        matched_points(FIRES, Grid(GRID.crs, 100, 0, 0, GRID.inside), LAND_TYPE, 0.2)


def test_scaling_comes_from_the_training_rows_and_land_type_is_one_hot():
    encoding = Encoding.fit(pd.DataFrame({"fwi": [10, 30], "land_type": [1, 1]}), ["fwi", "land_type"])
    assert encoding(pd.DataFrame({"fwi": [50], "land_type": [3]})).tolist() == [[3, 0, 0, 0, 1]]
    assert encoding.merge(np.array([[1, 2, 3, 4, 5]])).to_dict("records") == [{"fwi": 1, "land_type": 14}]
    assert DRIVERS == ["cems_fwi", "elevation_m", "land_type"]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=14), st.sampled_from([3, 10]))
def test_no_year_is_on_both_sides_of_a_fold_and_each_is_validated_once(fires_a_year, count):
    years = np.repeat(np.arange(len(fires_a_year)), 2 * np.array(fires_a_year))
    folds = year_folds(years, np.arange(len(years)) % 2 == 0, count)

    assert len(folds) <= count
    assert all(not set(years[train]) & set(years[test]) for train, test in folds)
    assert sorted(row for _, test in folds for row in test) == (
        list(range(len(years))) if years.any() else []
    )


def test_the_search_finds_the_optimum_and_prunes_bad_trials():
    fits = []

    def fold(parameters):
        fits.append(parameters)
        return -abs(parameters["x"] - 0.3)

    trials = tune(lambda trial: {"x": trial.suggest_float("x", 0, 1)}, [fold] * 3, 50)

    assert best(trials).parameters["x"] == pytest.approx(0.3, abs=0.02)
    assert len(trials) == 50
    assert len(fits) == 150 - 2 * sum(trial.pruned for trial in trials) < 120


def test_the_metrics_are_scikit_learns():
    fire, log_odds = TEST["fire"].to_numpy(), TEST["fwi_anomaly"].to_numpy() - 0.8
    names = {"accuracy": metrics.accuracy_score, "precision": metrics.precision_score, "f1": metrics.f1_score}
    expected = {name: score(fire, log_odds > 0) for name, score in names.items()}
    expected["specificity"], expected["recall"] = metrics.recall_score(fire, log_odds > 0, average=None)
    assert nested.metrics(fire, log_odds) == pytest.approx(
        expected | {"auc": metrics.roc_auc_score(fire, log_odds)}
    )


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_learns_reloads_and_explains_itself(learner, tmp_path):
    scorer = PaperScorer.fitter(learner, TRAIN, DRIVERS)(learner_named(learner).TABLE_2)
    scorer.save(tmp_path)
    effects = scorer.contributions(TEST[:20])

    of_true_cause = metrics.roc_auc_score(TEST["fire"], TEST["fwi_anomaly"])
    assert metrics.roc_auc_score(TEST["fire"], scorer(TEST)) == pytest.approx(of_true_cause, abs=0.07)
    np.testing.assert_array_equal(PaperScorer.load(learner, tmp_path)(TEST), scorer(TEST))
    assert list(effects) == DRIVERS
    assert np.ptp(scorer(TEST[:20]) - effects.sum(axis=1)) < 1e-4


def test_a_forest_that_is_cut_equals_one_that_stopped_growing():
    rows, fire = (
        TRAIN[["fwi"]].to_numpy(),
        TRAIN["fire"],
    )  # with one feature, a tree draws nothing but its rows
    limits = {"n_estimators": 12, "max_depth": 5, "min_samples_split": 10}
    full = RandomForestClassifier(30, random_state=0).fit(rows, fire)
    stopped = RandomForestClassifier(**limits, random_state=0).fit(rows, fire)

    ours = expit(RandomForest.of(full).cut(limits)(TEST[["fwi"]].to_numpy()))

    np.testing.assert_allclose(ours, stopped.predict_proba(TEST[["fwi"]].to_numpy())[:, 1], atol=2e-4)


def test_an_interrupted_study_resumes_to_the_same_result_but_not_on_other_data(tmp_path):
    task = "lightgbm", TRAIN, DRIVERS, 2
    (first,) = islice(nested.outer_folds(*task, tmp_path), 1)

    resumed, unbroken = list(nested.outer_folds(*task, tmp_path)), list(nested.outer_folds(*task))

    assert resumed[0] == first  # its CPU time too, so it did not run again
    assert [(f.trials, f.log_odds) for f in resumed] == [(f.trials, f.log_odds) for f in unbroken]
    assert sorted(fold.years for fold in resumed) == [[2016], [2017], [2018]]
    assert next(nested.outer_folds("lightgbm", TRAIN[1:], DRIVERS, 2, tmp_path)).log_odds != first.log_odds


def test_folds_give_the_same_result_side_by_side_and_a_damaged_one_runs_again(tmp_path):
    task = "lightgbm", TRAIN, DRIVERS, 2, tmp_path
    alone = list(nested.outer_folds(*task))
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:100])

    with workers(2) as pool:
        together = list(nested.outer_folds(*task, pool.map))

    assert [(f.trials, f.log_odds) for f in together] == [(f.trials, f.log_odds) for f in alone]


def test_the_winner_is_refitted_with_the_best_inner_parameters_and_tested_on_later_years():
    folds = {name: list(nested.outer_folds(name, TRAIN, DRIVERS, 1)) for name in ("xgboost", "lightgbm")}
    study = Study(folds, TRAIN, TEST, DRIVERS)
    aucs = {name: [metrics.roc_auc_score(f.fire, f.log_odds) for f in own] for name, own in folds.items()}
    winner = max(aucs, key=lambda name: sum(aucs[name]))
    trial = max((fold.trials[0] for fold in folds[winner]), key=lambda trial: trial.skill)
    external = metrics.roc_auc_score(
        TEST["fire"], PaperScorer.fitter(winner, TRAIN, DRIVERS)(trial.parameters)(TEST)
    )
    mean, spread = np.mean(aucs[winner]), np.std(aucs[winner], ddof=1)

    assert study.consistency() == pytest.approx((external, mean - spread, mean + spread))


@pytest.mark.long
def test_the_command_writes_the_tables_and_a_report(island, tmp_path):
    study = "study", "occurrence", "--out", tmp_path / "out", "--learner", "lightgbm"
    fire_ops(*study)

    table = pd.read_csv(tmp_path / "out" / "metrics.csv", index_col="evaluation")
    report = (tmp_path / "out" / "report.html").read_text()
    assert table["auc"].between(0.6, 0.95).all()
    assert set(table["region"]) == {"Ember Island (simulated)"}
    assert f"later years is {table.loc['external', 'auc']:.3f}"[:-1] in report
    assert report.count("<img") == 4
    assert "no test day with a fire" in fire_ops(*study, "--map-day", "2023-08-01", ok=False)
    assert "choose another --train-until" in fire_ops(*study, "--train-until", 2025, ok=False)
