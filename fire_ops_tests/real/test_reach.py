"""The chance of being reached, against how Spain's fires spread in years that no model saw."""

import runpy
from datetime import UTC, date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fire_ops as package
from fire_ops.line_fires.skill import ranks
from fire_ops.lines.threats import THREATENED, exposed_spans, severity
from fire_ops.products.catalog import Pipeline
from fire_ops.products.past_detections import published
from fire_ops.products.reach import Reach
from fire_ops.schema.days import between
from fire_ops.spread.incidents import track
from fire_ops.spread.model import ReachModel
from fire_ops.training.review import CARD_FILE

pytestmark = pytest.mark.timeout(2400)

REPLAY = Path(__file__).parents[2] / "tools" / "replay_watch.py"
TEST_DAYS = between(date(2019, 12, 20), date(2021, 12, 31))


@pytest.fixture(scope="module")
def table(real_data):
    return pd.read_csv(real_data / "spain/scoring/reach_2020_2021.csv.gz")


@pytest.mark.long
def test_skill_of_spains_own_model(spain, real_data, table):
    pipeline = Pipeline(spain)
    card = pipeline.registry.file_of(pipeline.registry.champion("reach"), CARD_FILE).decode()
    assert all(f"{method}: auc" in card for method in ("model", "built_in", "distance"))
    score = runpy.run_path(real_data.parent / "score_points.py")["score"](
        table, package.at(table)["reach_chance"]
    )
    print(score)
    assert score["auc"] >= 0.89
    assert score["caught_in_top_10_percent"] >= 0.68
    assert 0.6 <= score["expected_over_observed"] <= 1.6
    assert score["share_without_value"] < 0.001


@pytest.mark.long
def test_skill_of_the_built_in_model_also_on_small_pixels(spain, table):
    pipeline = Pipeline(spain)
    x_m, y_m = pipeline.grid.project(table["longitude"], table["latitude"])
    points = pd.DataFrame(
        {"x_m": x_m, "y_m": y_m, "time_utc": pd.to_datetime(table["time"]).dt.tz_localize(None)}
    )
    modis, steps_m = published(pipeline, TEST_DAYS), (-333, 0, 333)
    viirs = pd.concat(
        modis.assign(x_m=modis["x_m"] + x, y_m=modis["y_m"] + y) for x in steps_m for y in steps_m
    )
    viirs = viirs.assign(frp_mw=viirs["frp_mw"] / 9, satellite="NOAA-20").sort_values(
        "time_utc", ignore_index=True
    )
    rows, found = pd.DataFrame({"fire": table["happened"] == 1, "exposure": table["weight"]}), []
    for detections in (modis, viirs):
        chance = ReachModel.built_in()(Reach(pipeline).table(detections, points))
        found.append((ranks(rows, chance).mean(), chance @ rows["exposure"] / rows["fire"].sum()))
    print(found)
    assert found[0][0] >= 0.84
    assert found[1] == (pytest.approx(found[0][0], abs=0.005), pytest.approx(found[0][1], rel=0.15))


@pytest.mark.long
def test_the_replay_alerts_what_the_watch_would(spain):
    """Sierra Bermeja's first two days, at each round."""
    pipeline, tool = Pipeline(spain), runpy.run_path(REPLAY)
    detections = tool["delivered"](pipeline, between(date(2021, 9, 8), date(2021, 9, 9)))
    replayed, rule = tool["replay"](pipeline, detections)[0], (spain.alerts.reach_chance, 3000)
    alerts, reach = replayed[severity(replayed, *rule) >= THREATENED], Reach(pipeline)
    assert (alerts["distance_m"] > 3000).any()
    for time in detections["round_utc"].unique():
        known = detections[detections["time_utc"] <= time - timedelta(hours=3)]
        fires = track(known, pipeline.grid, time.replace(tzinfo=UTC))
        exposed = exposed_spans(fires, pipeline.line_spans.projected, reach.chances, 3000)
        ours = alerts.loc[alerts["time_utc"] == time, "span"]
        np.testing.assert_array_equal(
            np.unique(exposed["span"][severity(exposed, *rule) >= THREATENED]), np.unique(ours)
        )


@pytest.mark.study
def test_the_watch_warns_of_more_lines_than_the_night_and_of_no_fewer_than_a_radius(spain):
    pipeline, tool = Pipeline(spain), runpy.run_path(REPLAY)
    detections = tool["delivered"](pipeline, between(date(2020, 1, 1), date(2021, 12, 31)))
    rules = tool["compared"](spain, *tool["replay"](pipeline, detections))
    print(rules.round(1).to_string())
    default = rules.index.get_loc("watch, chance 0.02 or 3000 m")
    nightly, watch, radius = rules["warned"].iloc[[0, default, default + 1]]
    assert watch >= max(2 * nightly, radius)
