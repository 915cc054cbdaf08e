"""The learned line risk against what happened in years that no model saw."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fire_ops as package
from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops_tests.homes import fire_ops, use_home

pytestmark = [pytest.mark.long, pytest.mark.timeout(2400)]

CALIFORNIA = Path(__file__).with_name("california.toml")


@pytest.fixture(scope="module")
def california_home(real_data, tmp_path_factory):
    """Features and champions, and no map: `at` needs none."""
    home = tmp_path_factory.mktemp("california")
    with pytest.MonkeyPatch.context() as patch:
        use_home(patch, home, CALIFORNIA)
        fire_ops("backfill", "2016-01-01", "2021-12-31")
        fire_ops("train", "--until", 2019, "--promote")
    yield home
    shutil.rmtree(home)


@pytest.fixture
def california(california_home, monkeypatch):
    use_home(monkeypatch, california_home, CALIFORNIA)


def fwi_at(points):
    pipeline, fwi = Pipeline(load_region()), pd.Series(np.nan, points.index)
    cell = pipeline.grid.cell_at(*pipeline.grid.project(points["longitude"], points["latitude"]))
    inside = points.assign(cell=cell)[cell >= 0]
    for day, rows in inside.groupby(pd.to_datetime(inside["time"]).dt.date):
        fwi[rows.index] = pipeline.feature_grid.at_cells(day, rows["cell"].to_numpy(), ["fwi"])["fwi"]
    return fwi


@pytest.fixture
def scored(real_data):
    """Return a table's score, and the shares of its fires and of its background that are Low."""
    score = runpy.run_path(real_data.parent / "score_points.py")["score"]

    def of(region, table, column):
        points = package.at(pd.read_csv(real_data / region / "scoring" / f"{table}.csv.gz"))
        result = score(points, points[column]) | {"auc_of_fwi": score(points, fwi_at(points))["auc"]}
        low = (points["line_class"] == "Low") * points["weight"]
        shares = low.groupby(points["happened"]).sum() / points.groupby("happened")["weight"].sum()
        print(table, result, shares.to_dict())
        assert result["share_without_value"] <= 0.01
        return result | {"fires_in_low": shares[1], "background_in_low": shares[0]}

    return of


def test_pges_ignitions(california, scored):
    score = scored("california", "line_fires_2020_2021", "line_ignition_per_km")
    assert score["auc"] >= 0.76 > score["auc_of_fwi"]
    assert score["in_bottom_half"] <= 0.15
    assert 0.7 <= score["expected_over_observed"] <= 1.4
    assert score["fires_in_low"] <= 0.15
    assert score["background_in_low"] >= 0.40


def test_pges_ignitions_that_reached_ten_acres(california, scored):
    assert scored("california", "line_fires_of_10_acres_2020_2021", "line_risk_per_km")["auc"] >= 0.81


def test_all_of_californias_fires(california, scored):
    assert round(scored("california", "fires_2020_2021", "probability")["auc"], 3) >= 0.889


def test_spains_line_fires_by_the_built_in_model(spain, scored):
    score = scored("spain", "line_fires_2018_2019", "line_ignition_per_km")
    assert score["auc"] >= 0.84 > score["auc_of_fwi"]
    assert score["in_bottom_half"] <= 0.05
    assert score["fires_in_low"] <= 0.05
    assert score["background_in_low"] >= 0.40


def test_spains_large_fires(spain, scored):
    assert scored("spain", "large_fires_2018_2019", "large_fire_chance")["auc"] >= 0.76
