"""The backbone on real data: a corner of Spain, and all of it."""

import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fire_ops.config import load_region
from fire_ops.products import health
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops_tests.homes import fire_ops, measured, use_home


@pytest.mark.study
def test_the_north_west_from_files_to_a_bulletin(real_data, tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path, Path(__file__).with_name("north_west.toml"))
    monkeypatch.setenv("FIRE_OPS_TEST_DATA", str(real_data))
    fire_ops("backfill", "2016-07-01", "2017-04-30")
    fire_ops("train", "--until", 2017, "--promote")
    fire_ops("backfill", "2017-05-01", "2017-10-15")
    assert Path(fire_ops("nightly", "--date", "2017-10-15").split("Bulletin: ")[1].strip()).exists()
    pipeline = Pipeline(load_region())
    # Galicia's worst fires in years broke out on 15 October, and the 11th of May was wet.
    storm, rain = (
        pipeline.fire_risk.read(day)["probability"] for day in (date(2017, 10, 15), date(2017, 5, 11))
    )
    assert np.nansum(storm) > 100 * np.nansum(rain)
    assert {"net_solar_j_m2", "gust_max_ms"} <= set(pipeline.fire_risk.model.facts.absent_features)
    figures, fault = health.fwi_agrees_with_cems(pipeline, between(date(2017, 1, 1), date(2017, 10, 15)))
    assert (fault, figures["ratio"]) == (None, pytest.approx(1, abs=0.25))


@pytest.mark.long
@pytest.mark.timeout(2400)
def test_skill_on_two_unseen_years(spain, real_data, tmp_path):
    fire_ops("export", "risk", "2020-01-01", "2021-12-31", path := tmp_path / "risk.nc")
    score = json.loads(subprocess.check_output([sys.executable, real_data.parent / "score_risk.py", path]))
    print(score)
    assert score["auc_whole_grid"] >= 0.95
    assert score["caught_in_top_5_percent"] >= 0.75
    assert 0.7 <= score["expected_over_observed"] <= 1.4
    assert score["share_without_value"] < 0.01
    assert not xr.load_dataset(path)["in_training"].any()


@pytest.mark.long
def test_events_are_those_of_the_papers_rule(spain, real_data):
    pipeline = Pipeline(spain)
    ours = pipeline.fire_events.read(between(date(2020, 1, 1), date(2021, 12, 31)))
    theirs = pd.read_csv(real_data / "spain/scoring/fires_2020_2021.csv", parse_dates=["date"])
    theirs["cell"] = pipeline.grid.cell_at(*pipeline.grid.project(theirs["longitude"], theirs["latitude"]))
    ours, theirs = (set(zip(table["date"], table["cell"], strict=True)) for table in (ours, theirs))
    assert len(ours & theirs) >= 0.95 * max(len(ours), len(theirs))


@pytest.mark.study
def test_memory_and_the_days_beyond_the_labels(spain, spain_home):
    costs = spain_home[1] | {
        "one year from files to line risk": measured("backfill", "2022-01-01", "2022-12-31")
    }
    print(costs)
    one_year_gb = costs["one year from files to line risk"][1]
    assert one_year_gb < 2
    assert max(costs["nine years of features"][1], costs["two years of risk"][1]) <= 1.1 * one_year_gb
    pipeline, days = Pipeline(spain), between(date(2022, 1, 1), date(2022, 12, 31))
    assert (len(pipeline.fire_risk.records(days)), len(pipeline.fire_events.records(days))) == (365, 0)


@pytest.mark.long
def test_a_heat_wave_a_gale_and_a_wet_day(spain):
    assert "2021-08-14" in fire_ops("nightly", "--date", "2021-08-14")
    pipeline, days = Pipeline(spain), (date(2021, 8, 14), date(2020, 9, 25), date(2021, 2, 9))
    heat, _, wet = (np.mean(pipeline.fire_risk.read(day)["danger_class"] <= 2) for day in days)
    assert heat > 4 * 0.05  # of an average day's cells, 5% are in classes I and II
    assert wet < 0.01
    assert [bool((pipeline.line_risk.read_cells(day, "wind_rule_class") == 1).any()) for day in days[:2]] == [
        False,
        True,
    ]
