"""A region's own records, network and shutoffs, as training and `doctor` see them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from fire_ops.config import load_region, region_path
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops.upkeep.doctor import Doctor, Note
from fire_ops_tests.homes import TODAY

DAYS = between(date(2022, 1, 1), date(2024, 12, 31))


def with_tables(text, **tables):
    for name, table in tables.items():
        table.to_csv(region_path().with_name(f"{name}.csv"), index=False)
    region_path().write_text(f"{region_path().read_text()}\n{text}\n")
    return load_region()


@pytest.fixture
def places(island):
    longitude, latitude = Pipeline(island).grid.centres_lon_lat
    return pd.DataFrame({"longitude": longitude, "latitude": latitude, "km": 2, "circuit": "North 1"})[:50]


@pytest.fixture
def fires(places):
    return places.sample(len(DAYS[::2]), replace=True, random_state=0).assign(date=DAYS[::2], area_ha=5)


def test_what_two_files_hold_counts_once(places, fires):
    off = pd.DataFrame({"date": DAYS[0], "circuit": ["north1", "NORTH 1", "South 2"], "hours": [3, 3, 1]})
    region = with_tables(
        "[line_fires]\nfiles = ['a.csv', 'b.csv']\nnetwork = ['km.csv', 'km2.csv']\n"
        "shutoffs = ['off.csv', 'off2.csv']\n[fire_sizes]\nfiles = ['a.csv', 'b.csv']\nleast_area_ha = 1",
        a=fires[:400],
        b=fires[100:],
        km=places,
        km2=places[10:],
        off=off,
        off2=off[:1],
    )
    inputs = Pipeline(region).line_risk.fire_records
    assert len(inputs.ignitions.fires) == len(inputs.sizes.fires) == len(fires)
    assert inputs.network.km_days(DAYS[:1])["exposure"].sum() == pytest.approx(100 * 18 / 24)
    assert Doctor(region)._shutoffs() == (
        "7.0 hours in 2022-01-01; the network lacks 1 of their 2 circuits (South 2), which are left out"
    )


def test_missing_months_are_unknown_and_a_quiet_fortnight_is_not(fires):
    gap, quiet = between(date(2023, 5, 1), date(2023, 12, 31)), between(date(2024, 3, 1), date(2024, 3, 14))
    region = with_tables("[line_fires]\nfiles = 'a.csv'", a=fires[~fires["date"].isin([*gap, *quiet])])
    days = set(Pipeline(region).line_risk.fire_records.ignitions.days)
    assert days.isdisjoint(gap)
    assert days >= set(quiet)
    finding = Doctor(region)._line_fires()
    assert isinstance(finding, Note)
    assert "missing for 2023-05-01 to 2023-12-31" in finding


def test_a_stale_reference_is_drawn_again_and_only_a_night_makes_do_with_it(places, fires):
    region = with_tables("[line_fires]\nfiles = 'a.csv'\nnetwork = 'km.csv'", a=fires, km=places)
    assert set(Pipeline(region).line_risk_reference.km_days(on_network=True)["cell"]) == set(np.arange(50))
    region_path().with_name("km.csv").write_text("cut")
    with pytest.raises(FireOpsError, match=r"km\.csv"):
        Pipeline(region).line_risk_reference.km_days(on_network=True)
    assert Pipeline(region, TODAY).line_risk_reference.km_days(on_network=True)["cell"].max() > 50
