"""Detections become incidents whose ids last."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from fire_ops.spread.incidents import SAME_FIRE_M, SQUARE_M, fire_numbers, located, track


def test_an_incident_tells_of_its_last_pass(grid, seen, now):
    rows = pd.concat(
        [seen([0, 1], 0, 4, 300, "Terra"), seen([1, 2, 3], 0, 2, 50), seen(40, 0, 60), seen(9, 0, -1)]
    )
    incidents = track(rows, grid, now).incidents
    assert incidents["is_active"].tolist() == [False, True]
    fire = incidents.iloc[1]
    assert fire.name == "20210815-40.00N-5.00W"
    assert (fire["first_seen"].hour, fire["last_seen"].hour, fire["detections"]) == (11, 13, 5)
    assert (fire["power_mw"], fire["peak_power_mw"]) == (150, 600)
    assert [fire["area_ha"], fire["growth_ha"]] == pytest.approx([400, 200])
    assert fire["longitude"] == seen(2, 0, 2)["longitude"][0]


def test_a_report_has_no_power_or_size_and_hides_no_satellites(grid, seen, now):
    report = seen(0, 0, 1)[["longitude", "latitude", "time_utc"]]
    assert track(report, grid, now).incidents[["power_mw", "area_ha", "growth_ha"]].isna().all(axis=None)
    (fire,) = track(pd.concat([report, seen(1, 0, 2)]), grid, now).incidents.itertuples()
    assert (fire.power_mw, fire.last_seen.hour) == (100, 14)


def test_an_id_outlasts_the_window_a_late_pass_and_a_split(grid, seen, now):
    days = np.arange(12)
    rows = pd.concat([seen(side * 2.0 * days, 0, 24 * (11 - days)) for side in (-1, 1)])
    first = earlier = track(rows, grid, now - timedelta(days=11)).incidents
    rows = pd.concat([rows, seen(0, 2, 24 * 11 + 3)])
    for day in days[1:].tolist():
        earlier = track(rows, grid, now - timedelta(days=11 - day), earlier).incidents
        assert earlier.index.tolist() == first.index.tolist()
    assert earlier["area_ha"].item() == pytest.approx(2400)
    assert earlier["first_seen"].item() == rows["time_utc"].min()
    assert len(track(rows, grid, now).incidents) == 2


def test_the_oldest_id_lasts_through_a_merger(grid, seen, now):
    rows = pd.concat([seen(5, 0, 30), seen(0, 0, 20), seen(2.5, 0, 1)])
    before = track(rows, grid, now - timedelta(hours=10)).incidents
    after = track(rows, grid, now, track(rows, grid, now, before).incidents).incidents
    assert (after.index.item(), after["merged"].item()) == (before.index[0], [before.index[1]])


def test_the_heads_of_a_firestorm_belong_to_it(grid, seen, now):
    others = pd.concat([seen([8, 13], 0, 2), seen(-8, 0, 20)])
    found = [track(pd.concat([seen([0, 1], 0, 2, mw), others]), grid, now).incidents for mw in (2000, 6000)]
    assert [sorted(each["detections"]) for each in found] == [[1, 1, 1, 2], [1, 1, 3]]


def test_after_a_long_pause_a_fire_is_a_new_one(grid, seen, now):
    assert [len(track(seen(0, 0, [hours, 1]), grid, now).incidents) for hours in (70, 80)] == [1, 2]


def test_no_detection_makes_no_incident(grid, seen, now):
    fires = track(seen(0, 0, 200), grid, now, track(seen(0, 0, 1), grid, now).incidents)
    assert (len(fires.incidents), len(fires.detections)) == (0, 0)


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_fires_are_the_chains_of_near_detections_in_any_order(grid, seen, seed):
    rng = np.random.default_rng(seed)
    given_rows = seen(*rng.uniform(0, 30, (2, 60)), rng.uniform(0, 48, 60))
    rows = located(given_rows, grid)
    pd.testing.assert_frame_equal(rows, located(given_rows.sample(frac=1, random_state=seed), grid))
    places, fire = rows[["x_m", "y_m"]].to_numpy(), fire_numbers(rows)[0]
    apart_m, together = np.linalg.norm(places - places[:, None], axis=2), fire == fire[:, None]
    loose = connected_components(apart_m <= SAME_FIRE_M + 1.5 * SQUARE_M)[1]
    assert together[apart_m <= SAME_FIRE_M - 1.5 * SQUARE_M].all()
    assert (loose == loose[:, None])[together].all()
