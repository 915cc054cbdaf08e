from datetime import date, timedelta

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.lines.works import best_spans, joins_previous, stretch_numbers
from fire_ops.lines.yearly import YearlySums, any_along, days_a_year, mean_along
from fire_ops.schema.days import between
from fire_ops_tests.bulletin.cases import spans_of

NAN = np.nan


def per_year(first, last, values):
    sums = YearlySums()
    for day in between(date.fromisoformat(first), date.fromisoformat(last)):
        sums.add(day, {"fires": np.array(values(day), float)})
    return sums.per_year("fires")


def test_whole_years_give_their_mean():
    assert per_year("2020-01-01", "2021-12-31", lambda day: [1, day.year == 2020]).tolist() == [365.5, 183]


def test_a_summer_that_the_period_holds_twice_counts_once():
    assert per_year("2021-06-01", "2022-09-15", lambda day: [day.month in (7, 8)]).tolist() == [62]


def test_a_season_is_not_stretched_to_a_year():
    assert per_year("2021-06-16", "2021-08-31", lambda day: [2]).tolist() == [2 * 77]


def test_an_unknown_day_counts_as_its_month_and_an_unknown_month_as_unknown():
    def values(day):
        in_august = 5 * (day.month == 8)
        return [NAN if day.month == 8 and day.day <= lost else in_august for lost in (0, 10, 25)]

    np.testing.assert_allclose(per_year("2021-01-01", "2021-12-31", values), [155, 155, NAN])


@given(st.dates(date(2015, 1, 1), date(2025, 1, 1)), st.integers(1, 1500))
def test_a_period_gives_its_own_dates_up_to_a_year(first, length):
    dates = days_a_year(between(first, first + timedelta(length - 1))).sum()
    assert dates == length if length <= 365 else 365 <= dates <= 366


def test_a_line_is_unknown_from_a_tenth_of_its_length_unless_it_is_flagged():
    length_km, line = np.array([9.5, 0.5, 1, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2])
    np.testing.assert_array_equal(mean_along(np.array([2, NAN, 1, NAN, 1, 3]), length_km, line), [2, NAN, 2])
    np.testing.assert_array_equal(any_along(np.array([0, NAN, 0, NAN, 1, NAN]), length_km, line), [0, NAN, 1])


def test_a_stretch_ends_with_its_line_or_its_part():
    parts = shapely.MultiLineString([[(0, 0), (1500, 0)], [(5000, 0), (6500, 0)]])
    joins = joins_previous(spans_of(parts, [(6500, 0), (8000, 0)]))
    assert joins.tolist() == [False, True] * 3
    assert stretch_numbers(np.array([0, 1, 2, 5]), joins).tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("budget_km", "stretch_km", "chosen"),
    [(1, 3, [1]), (3, 3, [5, 6, 7]), (4, 3, [5, 6, 7, 8]), (4, 1, [1, 5, 6, 7]), (99, 3, list(range(10)))],
)
def test_a_stretch_of_steady_risk_beats_a_lone_peak(budget_km, stretch_km, chosen):
    per_km = np.array([0, 9, 0, 0, 1, 5, 5, 5, 4, 0, NAN])
    assert sorted(best_spans(per_km, np.ones(11), np.arange(11) > 0, budget_km, stretch_km)) == chosen


@given(
    st.lists(
        st.tuples(st.floats(0, 9) | st.just(NAN), st.floats(0.1, 2), st.booleans()), min_size=1, max_size=30
    ),
    st.floats(0.1, 70),
    st.floats(0.1, 8),
)
def test_the_choice_keeps_to_the_budget_and_to_known_spans(spans, budget_km, stretch_km):
    per_km, length_km, joins = map(np.array, zip(*spans, strict=True))
    joins[0] = False
    chosen = best_spans(per_km, length_km, joins, budget_km, stretch_km)
    known = np.flatnonzero(~np.isnan(per_km))
    assert len(set(chosen)) == len(chosen)
    assert set(chosen) <= set(known)
    assert length_km[chosen].sum() <= budget_km + 1e-5
    if length_km[known].sum() <= budget_km:
        assert len(chosen) == len(known)
