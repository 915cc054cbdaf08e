"""Areas that an agency's records leave out are not learned as free of fire."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.occurrence.history import FireHistory
from fire_ops.occurrence.model import OccurrenceModel
from fire_ops_tests.occurrence import worlds
from fire_ops_tests.occurrence.worlds import FUEL, GRID

FIRES = worlds.draw_fires()
IS_EAST = np.arange(GRID.size) % 30 >= 18


def without_the_east(years):
    return FIRES[~(IS_EAST[FIRES["cell"]] & FIRES["date"].dt.year.isin(years))].reset_index(drop=True)


def east_over_west(model):
    days = worlds.DAYS[::30]
    chance = sum(
        model.on_day(date(2021, day.month, 1), worlds.features(day, np.arange(GRID.size))) for day in days
    )
    return chance[IS_EAST].mean() / chance[~IS_EAST].mean()


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_whole_records_have_no_blind_area(seed):
    fires = worlds.draw_fires(seed=seed)
    assert FireHistory.of(GRID, fires, fires, FUEL, has_gaps=True).blind.empty


@pytest.mark.parametrize("years", [[2019], [2016, 2017, 2018], [2016, 2017, 2018, 2019]])
def test_an_area_without_records_keeps_its_risk(years, tmp_path):
    trainer = worlds.trainer_of(without_the_east(years), has_gaps=True)
    blind = trainer.history.blind
    assert blind["year"].unique().tolist() == years
    assert IS_EAST[blind["cell"]].sum() > 0.9 * IS_EAST.sum() * len(years)

    trainer.model(worlds.recipe_of(trainer), worlds.PROVENANCE, (99, 95, 80, 50)).save(tmp_path)
    assert east_over_west(OccurrenceModel.load(tmp_path)) == pytest.approx(1, abs=0.3)


def test_a_desert_without_fires_is_no_gap():
    fires = without_the_east([2016, 2017, 2018, 2019])
    wet, dry = (
        FireHistory.of(GRID, fires, fires, FUEL, True, np.where(IS_EAST, east_mm, 600))
        for east_mm in (600, 120)
    )
    assert (wet.blind.empty, dry.blind.empty) == (False, True)


def test_days_without_weather_are_not_learned_from(monkeypatch):
    features, blank = worlds.features, FIRES["date"].iloc[0].date()

    def with_a_blank_day(day, cells):
        return features(day, cells) | ({"fwi": np.full(len(cells), np.nan)} if day == blank else {})

    monkeypatch.setattr(worlds, "features", with_a_blank_day)
    assert set(worlds.DAYS) - set(worlds.trainer_of(FIRES).table["date"].dt.date) == {blank}
