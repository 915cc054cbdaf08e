"""An agency's complete list of fires maps where they start more finely than the label's few events."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from fire_ops.occurrence.history import LABEL_DENSITIES, LIST_DENSITIES, FireHistory
from fire_ops.occurrence.model import OccurrenceModel
from fire_ops_tests.occurrence import worlds
from fire_ops_tests.occurrence.worlds import FUEL, GRID

CELLS, DAY = np.arange(GRID.size), date(2021, 7, 1)
HABIT = np.random.default_rng(3).normal(-1, 1.2, GRID.size)
"""Of each cell, and known only from its fires."""
CHANCE = worlds.CHANCE * np.exp(HABIT)
FIRES, LISTED = worlds.draw_fires(CHANCE), worlds.draw_fires(20 * CHANCE, seed=2)


def densities(listed, day=DAY):
    return FireHistory.of(GRID, FIRES, FIRES, FUEL, listed=listed).columns(CELLS, pd.DatetimeIndex([day]))


def chances(listed, folder):
    trainer = worlds.trainer_of(FIRES, listed=listed)
    model = trainer.model(worlds.recipe_of(trainer), worlds.PROVENANCE, (99, 95, 80, 50))
    folder.mkdir()
    model.save(folder)
    maps = [
        each.on_day(DAY, worlds.features(worlds.DAYS[0], CELLS))
        for each in (model, OccurrenceModel.load(folder))
    ]
    np.testing.assert_array_equal(*maps)
    return maps[0]


def test_a_list_brings_the_map_nearer_the_truth_and_an_area_that_it_lacks_keeps_its_risk(tmp_path):
    is_east = CELLS % 30 >= 18
    lists = {"none": None, "whole": LISTED, "west": LISTED[~is_east[LISTED["cell"]]]}
    maps = {name: chances(listed, tmp_path / name) for name, listed in lists.items()}
    error = {name: np.log(chance / CHANCE[0]) for name, chance in maps.items()}

    assert error["whole"].std() < 0.8 * error["none"].std()
    assert maps["west"][is_east].sum() == pytest.approx(maps["none"][is_east].sum(), rel=0.3)


def test_a_year_never_sees_its_own_listed_fires():
    fewer = LISTED[(LISTED["date"].dt.year != 2018) | (LISTED["cell"] % 2 == 0)]
    for day, same in (("2018-08-01", True), ("2019-08-01", False)):
        ours, theirs = densities(LISTED, day), densities(fewer, day)
        assert {np.array_equal(ours[name], theirs[name]) for name in LIST_DENSITIES} == {same}


def test_a_list_of_two_years_is_not_used_and_of_a_long_one_only_the_last_ten():
    assert list(densities(LISTED[LISTED["date"].dt.year > 2017])) == list(LABEL_DENSITIES)

    long = pd.concat(FIRES.assign(date=FIRES["date"] - pd.DateOffset(years=back)) for back in (0, 4, 8))
    kept = FireHistory.of(GRID, FIRES, FIRES, FUEL, listed=long).listed.fires
    assert kept["date"].dt.year.unique().tolist() == list(range(2010, 2020))
