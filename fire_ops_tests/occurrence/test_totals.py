"""A year's expected fires come with a range that holds."""

import numpy as np
import pandas as pd
import pytest

from fire_ops.occurrence import totals
from fire_ops.occurrence.history import FireHistory
from fire_ops.reports.occurrence_card import totals_in_words
from fire_ops_tests.occurrence.worlds import FUEL, GRID


def test_new_fires_are_expected_in_the_share_that_the_other_years_had():
    table = pd.DataFrame(
        {
            "date": pd.to_datetime(["2018-07-01"] * 5 + ["2019-07-01"] * 3 + ["2020-01-01"]),
            "fire": np.array([1, 1, 1, 1, 0, 1, 1, 0, 0], bool),
            "new_fire": np.array([1, 0, 0, 0, 0, 1, 1, 0, 0], bool),
            "weight": [1, 1, 1, 1, 26, 1, 1, 38, 10],
        }
    )
    yearly = totals.yearly_totals(table, np.full(9, 0.1))

    np.testing.assert_allclose(yearly["all events"], [[3, 4], [4, 2], [1, 0]])
    np.testing.assert_allclose(yearly["new fires"], [[3, 1], [1, 2], [0.5, 0]])
    # The new fires' errors have a root mean square of 0.697, and Student's t for two degrees is 2.92.
    assert "0.13 to 7.7 times the expected for new fires" in totals_in_words(yearly)


@pytest.mark.parametrize("count", [2, 4, 10])
def test_the_range_holds_nine_further_years_in_ten(count):
    held = []
    for *seen, further in 300 * np.random.default_rng(0).lognormal(0, 0.3, (500, count + 1)):
        of_others = (np.sum(seen) - seen) / (count - 1)
        factor = totals.error_factor(pd.DataFrame({"expected": of_others, "observed": seen}))
        held.append(1 / factor <= further / np.mean(seen) <= factor)
    assert np.mean(held) == pytest.approx(0.9, abs=0.04)


def test_a_model_knows_the_share_of_its_events_that_were_new_fires():
    days = pd.to_datetime(["2018-07-01", "2018-07-02", "2018-07-02", "2018-07-09"])
    events = pd.DataFrame({"date": days, "cell": [0, 1, 500, 0]})
    assert FireHistory.of(GRID, events, events[:2], FUEL).new_fire_share == 0.75
