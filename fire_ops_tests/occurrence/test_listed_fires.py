"""An agency's complete list of fires maps where they start more finely than the label's few events."""

import os
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fire_ops.occurrence.history import LABEL_DENSITIES, LIST_DENSITIES, FireHistory
from fire_ops.occurrence.model import OccurrenceModel
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops.training import labelled
from fire_ops_tests.homes import edit_region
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
    assert list(densities(LISTED[:0])) == list(LABEL_DENSITIES)
    assert FireHistory.of(GRID, FIRES, FIRES, 0 * FUEL, listed=LISTED).listed is None  # none burned on fuel

    long = pd.concat(FIRES.assign(date=FIRES["date"] - pd.DateOffset(years=back)) for back in (0, 4, 8))
    kept = FireHistory.of(GRID, FIRES, FIRES, FUEL, listed=long).listed.fires
    assert kept["date"].dt.year.unique().tolist() == list(range(2010, 2020))


def test_training_takes_the_regions_list_but_none_of_its_later_fires(island):
    before = Pipeline(island)
    cell = np.nanargmax(before.feature_grid.cell_features.static["fuel_share"])
    longitude, latitude = (axis[cell] for axis in before.grid.centres_lon_lat)
    rows = [f"{year}-07-20,{longitude},{latitude},5" for year in range(2018, 2026)]
    Path(os.environ["FIRE_OPS_CONFIG"]).with_name("sizes.csv").write_text(
        "\n".join(["date,longitude,latitude,area_ha", *rows])
    )
    pipeline = Pipeline(
        edit_region("[lines]", "[fire_sizes]\nfiles = 'sizes.csv'\nleast_area_ha = 1\n[lines]")
    )
    days = between(date(2024, 12, 1), date(2024, 12, 31))

    listed = labelled.fire_history(pipeline, days, FIRES[:1].assign(cell=0)).listed.fires

    assert listed["date"].dt.year.tolist() == list(range(2018, 2025))
    assert set(listed["cell"]) == {cell}
