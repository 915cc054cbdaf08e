from itertools import combinations

import geopandas as gpd
import pandas as pd
import pytest

from fire_ops_tests.bulletin.cases import EARTH
from fire_ops_tests.homes import SPAIN, fire_ops, use_home


@pytest.mark.long
def test_the_places_of_a_heat_wave_are_distinct(spain, tmp_path):
    fire_ops("export", "patrols", "2021-08-14", "2021-08-14", out := tmp_path / "list.gpx")
    points = gpd.read_file(out, layer="waypoints")
    pins = points.get_coordinates().to_numpy()
    assert len(pins) >= 10
    assert min(EARTH.inv(*one, *other)[2] for one, other in combinations(pins, 2)) >= 10_000
    assert points["name"].str.contains("Villarino de los Aires, Salamanca").sum() == 1


@pytest.mark.study
@pytest.mark.parametrize("name", ["spain", "california"])
def test_the_list_catches_twice_as_many_fires_as_fwi(name, real_data, tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path / "home", SPAIN.with_stem(name))
    fire_ops("backfill", "2016-01-01", "2021-12-31")
    fire_ops("train", "--until", 2019, "--promote")
    fire_ops("backfill", "2020-01-01", "2021-12-31")
    print(fire_ops("verify", "2020-01-01", "2021-12-31", "--out", out := tmp_path / "scores.csv"))
    caught = pd.read_csv(out, index_col="rule")["caught"]
    assert caught["patrol list"] >= max(2 * caught["list by FWI"], caught["list by chance"], 1)
