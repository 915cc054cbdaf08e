from datetime import date
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.lines.hours import Hours, worst_hours
from fire_ops.lines.patrols import Budget, crowding, into_places, into_stretches, listed, place_id
from fire_ops.lines.verification import ScoreCounts
from fire_ops_tests.bulletin.cases import EARTH, GRID, spans_of

SCORES = st.one_of(st.floats(1e-9, 1), st.sampled_from([0, 0.5, np.nan]))
DAY = date(2025, 8, 14)
STEPS = pd.date_range("2025-08-13 22:00", periods=10, freq="3h")


def test_a_budget_buys_the_worst_spans_that_fit():
    score, length_km = np.array([2, np.nan, 5, 0, 3, 3.0]), np.array([1, 1, 2, 1, 1, 0.5])
    budgets = [Budget(0), Budget(1), Budget(3.4), Budget(3.5), Budget(99), Budget(threshold=3)]
    chosen = [np.flatnonzero(mask).tolist() for mask in listed(score, length_km, budgets)]
    assert chosen == [[], [2], [2, 4], [2, 4, 5], [0, 2, 4, 5], [2, 4, 5]]


@given(st.lists(st.tuples(SCORES, st.floats(0.01, 2)), min_size=1, max_size=40), st.floats(2, 30))
def test_a_list_keeps_its_budget_and_skips_no_worse_span(spans, km):
    score, length_km = np.array(spans).T
    small, large = listed(score, length_km, [Budget(km), Budget(2 * km)])
    assert length_km[small].sum() <= km + 1e-9
    assert large[small].all()
    if (left := ~small & (score > 0)).any():
        assert score[left].max() <= score[small].min()
        assert length_km[small].sum() + length_km[left].max() > km - 1e-9


@given(st.integers(0, 999), st.sampled_from([-179.9, -0.1, 104]), st.sampled_from([-41, -0.1, 68]))
def test_places_are_10_km_apart_and_hold_each_point_once(seed, east, north):
    longitude, latitude = np.random.default_rng(seed).uniform(-0.3, 0.3, (2, 60)) + np.vstack([east, north])
    longitude = (longitude + 180) % 360 - 180
    places = into_places(longitude, latitude)
    assert sorted(np.concatenate(places)) == list(range(60))
    pins = [(longitude[place[0]], latitude[place[0]]) for place in places]
    assert min(EARTH.inv(*one, *other)[2] for one, other in combinations(pins, 2)) >= 10_000
    assert len({place_id(*pin) for pin in pins}) == len(pins)
    assert [place[0] for place in places] == sorted(map(min, places))
    for pin, place in zip(pins, places, strict=True):
        assert max(EARTH.inv(*pin, longitude[each], latitude[each])[2] for each in place) < 10_200


def test_a_place_keeps_its_id_when_its_pin_moves_a_span_along():
    assert place_id(-6.45774, 41.24271) == place_id(-6.447, 41.251) == "41.25N-6.45W"
    assert (place_id(149.13, -35.28), place_id(-0.01, -0.01)) == ("35.30S-149.15E", "0.00N-0.00E")


@pytest.mark.parametrize("max_span_m", [100, 1000])
def test_crowding_counts_the_lines_on_the_same_ground(max_span_m):
    corridor = [[(0, north_m), (20_000, north_m)] for north_m in (0, 40, 80)]
    alone = [(0, 9000), (14_000, 23_000)]
    spans = spans_of(*corridor, alone, max_span_m=max_span_m).to_crs(GRID.crs)
    by_line = pd.Series(crowding(spans.geometry.to_numpy())).groupby(spans["line_id"]).median()
    assert by_line.tolist() == pytest.approx([3, 3, 3, 1], rel=0.1)


def test_a_stretch_ends_at_a_gap_at_another_part_and_at_another_line():
    two_parts = shapely.MultiLineString([[(0, 0), (3900, 0)], [(5000, 0), (6900, 0)]])
    spans = spans_of(two_parts, [(6900, 0), (8800, 0)]).iloc[[5, 3, 0, 6, 2, 4, 7]]
    runs = [spans["span_id"].iloc[run].tolist() for run in into_stretches(spans)]
    assert runs == [["a/5", "a/6"], ["a/3", "a/4"], ["a/1"], ["b/1", "b/2"]]


@pytest.mark.parametrize(
    ("gust_ms", "humidity_pct", "start", "end", "peak_ms", "lowest_pct"),
    [
        (
            [3, 3, 3, 4, 6, 9, 14, 13, 5, 3],
            [60, 70, 80, 60, 40, 20, 12, 25, 50, 60],
            "13:00",
            "19:00",
            14,
            12,
        ),
        # A wet gale at dawn is no fire weather.
        (
            [3, 3, 25, 4, 6, 7, 14, 6, 5, 3],
            [99, 95, 95, 60, 40, 20, 12, 25, 50, 60],
            "13:00",
            "16:00",
            14,
            12,
        ),
        # Dry winds on both nights, of which the day holds an hour and two.
        ([40, 20, 5, 5, 5, 5, 5, 5, 5, 21], [10] * 10, "00:00", "24:00", 21, 10),
    ],
)
def test_the_worst_hours(gust_ms, humidity_pct, start, end, peak_ms, lowest_pct):
    start, end = (pd.Timestamp(DAY) + pd.Timedelta(f"{time}:00") for time in (start, end))
    hours = worst_hours(DAY, STEPS, np.array(gust_ms), np.array(humidity_pct))
    assert hours == Hours(start, end, peak_ms, lowest_pct)


def test_a_missing_step_gives_no_hours():
    gust_ms = np.array([3, 3, 3, 4, 6, np.nan, 14, 13, 5, 3])
    assert worst_hours(DAY, STEPS, gust_ms, np.full(10, 30)) is None


def test_a_threshold_from_past_days_lists_their_budget_on_average():
    random = np.random.default_rng(0)
    length_km = random.uniform(0.1, 1, 500)
    days = random.lognormal(-12, 2, (30, 500)) * random.lognormal(0, 2, (30, 1))
    days[:, 0], counts = np.nan, ScoreCounts(length_km)
    for score in days:
        counts.add_day(score)
    budget = Budget(threshold=counts.threshold_for(20))
    assert np.mean(
        [length_km[listed(score, length_km, [budget])[0]].sum() for score in days]
    ) == pytest.approx(20, rel=0.01)
    assert counts.threshold_for(length_km.sum()) is None
