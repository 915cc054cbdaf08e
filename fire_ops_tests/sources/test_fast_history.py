"""ERA5's history from the fast store, against the same from the CDS alone."""

import logging
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fire_ops.errors import FireOpsError
from fire_ops.schema.days import between
from fire_ops.sources.weather.cems import Cems
from fire_ops.sources.weather.era5 import Era5
from fire_ops.sources.weather.fast_history import TOLERANCE
from fire_ops.sources.web import RequestLimits
from fire_ops_tests.standins import KEY, StandIns
from fire_ops_tests.standins.server import NOT_FOUND
from fire_ops_tests.standins.world import World

DAYS = [date(2023, 9, 15), date(2024, 8, 15), date(2025, 8, 15)]
"""Three requests, which is what makes the store worth its check."""
HOURS = pd.DatetimeIndex(
    np.concatenate([pd.date_range(day.replace(day=1), periods=720, freq="h") for day in DAYS])
)
ACROSS_CHUNKS = (-0.25, 40.25, 0.25, 40.5)


def era5_of(services, folder, **changes):
    services.arco.since = pd.Timestamp("2023-01-01")
    settings = {"url": services.cds.url, "store_url": services.arco.url, "radiation": False} | changes
    limits = RequestLimits(deadline_s=600, timeout_s=60, tries=3, pause_s=0.002)
    return Era5(
        key=KEY,
        utc_offset_h=0,
        folder=folder,
        bounds=ACROSS_CHUNKS,
        clock=services.world.clock,
        limits=limits,
        **settings,
    )


@pytest.fixture
def era5(services, tmp_path):
    return era5_of(services, tmp_path)


@pytest.fixture(scope="module")
def cds_alone(tmp_path_factory):
    with StandIns(World()) as services:
        source = era5_of(services, tmp_path_factory.mktemp("cds"), store_url="")
        source.fetch(DAYS)
        assert len(services.cds.jobs) == 3
    return source


def test_the_store_agrees_with_the_cds_to_its_packing(era5, cds_alone, services, caplog, tmp_path):
    caplog.set_level(logging.DEBUG, "urllib3")
    for name, fault in {"t2m": "503", "d2m": "429", "tp": "page", "sp": "cut"}.items():
        services.arco.fail(f"/{name}/", fault, times=1)
    era5.fetch(DAYS)
    (check,) = services.cds.requests
    assert (check["year"], len(check["day"])) == (["2023", "2024", "2025"], 1)
    ours, theirs = era5.months.read(HOURS), cds_alone.months.read(HOURS)
    assert set(ours) == set(theirs) == set(era5.names)
    for name, field in ours.items():
        np.testing.assert_allclose(field, theirs[name], rtol=0, atol=TOLERANCE[name] / 10, equal_nan=False)
    assert {origin.status for origin in era5.origins(DAYS).values()} == {"final"}
    assert not (era5.months.folder / "staging").exists()
    assert KEY not in caplog.text + repr(era5)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("spoil", "cause", "checks"),
    [
        (lambda store: store.fail(".", "503"), "keeps failing", 0),
        (lambda store: store.fail("sp/", NOT_FOUND), "refused the request .404", 1),
        (lambda store: setattr(store, "key", "another"), "refused the request .401", 0),
        (lambda store: store.factors.update(tp=1000), "gives tp as .* its units or times differ", 1),
        (lambda store: setattr(store, "late_h", 1), "its units or times differ", 1),
    ],
    ids=["down", "a lost chunk", "no access", "rain in mm", "an hour late"],
)
def test_a_bad_store_gives_the_very_bytes_of_the_cds(era5, cds_alone, services, caplog, spoil, cause, checks):
    spoil(services.arco)
    era5.fetch(DAYS)
    xr.testing.assert_identical(era5.months.read(HOURS), cds_alone.months.read(HOURS))
    assert era5.origins(DAYS) == cds_alone.origins(DAYS)
    assert len(services.cds.jobs) == 3 + checks
    assert pd.Series(caplog.messages).str.contains(f"through the CDS's queue for now: .*{cause}").any()
    assert KEY not in caplog.text
    others, distrusted = [day.replace(month=2) for day in DAYS], "differ" in cause or "404" in cause
    assert bool(era5.from_store(others)) != distrusted
    services.world.now += timedelta(days=7)
    assert era5.from_store(others) == others


def test_a_store_that_comes_back_takes_over_and_keeps_its_parts(era5, services):
    services.arco.fail(r"sp/\d+\.131", "503", times=12)
    era5.fetch(days := [*DAYS, date(2026, 8, 10)])
    assert list(era5.origins(days)) == sorted(days)
    assert [request["year"] for request in services.cds.requests] == [["2023", "2024", "2025"], ["2026"]]
    chunks = [call for call in services.arco.calls if "/t2m/" in call]
    assert len(chunks) == len(set(chunks))


def test_a_store_that_keeps_failing_midway_costs_one_check(era5, services):
    services.arco.fail("sp/", "503")
    era5.fetch(between(date(2024, 4, 2), date(2025, 3, 30)))
    assert len(services.cds.jobs) == 1 + 4
    chunks = [call for call in services.arco.calls if "/t2m/" in call]
    assert len(chunks) == len(set(chunks)) > 0


def test_what_the_store_lacks_comes_from_the_cds(services, tmp_path):
    services.arco.holes = [("d2m", "2024-08-31 23:00")]
    era5 = era5_of(services, tmp_path, radiation=True)
    era5.fetch(DAYS)
    radiation, dew_point = "surface_net_solar_radiation", "2m_dewpoint_temperature"
    asked = [request["variable"] for request in services.cds.requests[1:]]
    assert asked == [[radiation], [dew_point, radiation], [radiation]]
    assert era5.months.read(HOURS).notnull().all().to_dataarray().all()
    # A region that shares these downloads and does without radiation sees none of it.
    assert "net_solar_j_m2" in era5.read(DAYS)
    assert "net_solar_j_m2" not in replace(era5, radiation=False).read(DAYS)


def test_a_dry_sample_does_not_vouch_for_rain(era5, cds_alone, services):
    services.world.dryness = lambda days: np.ones_like(days)
    services.arco.factors["tp"] = 1000
    era5.fetch(DAYS)
    assert [request["variable"] for request in services.cds.requests[1:]] == [["total_precipitation"]] * 3


def test_months_that_may_be_preliminary_never_come_from_the_store(era5):
    days = between(date(2025, 1, 1), date(2026, 8, 15))
    assert era5.from_store(days) == between(date(2025, 1, 1), date(2026, 4, 30))
    assert era5.from_store(between(date(2025, 7, 1), date(2025, 12, 31))) == []  # two requests


def test_a_december_comes_with_its_quarter(era5):
    era5 = replace(era5, record=between(date(2023, 1, 1), date(2025, 12, 31)))
    assert era5.utc_days([date(2024, 1, 1)]) == between(date(2023, 10, 1), date(2024, 1, 2))
    assert era5.utc_days([date(2023, 1, 1)]) == between(date(2022, 12, 31), date(2023, 1, 2))


def test_samples_name_the_assumption_that_fails(era5, services, settings):
    services.cds.stuck = True
    assert replace(era5, limits=RequestLimits(deadline_s=30, pause_s=10)).sample() is None
    assert era5.sample_store(None) == "it has hours up to 2026-08-15, and is not yet compared with the CDS"
    services.cds.stuck = False
    sample = era5.sample()
    assert len(services.cds.jobs) == 1
    assert era5.sample_store(sample).endswith("agrees with the CDS")
    services.arco.factors["sp"] = 0.01
    with pytest.raises(FireOpsError, match=r"gives sp as 8\d\d\.\d+ .* the CDS gives 8\d{4}"):
        era5.sample_store(sample)
    services.cds.MEMBERS = services.cds.MEMBERS[:2]
    with pytest.raises(FireOpsError, match="gives no fg10"):
        era5.sample()
    assert set(Cems(url=services.ewds.url, key=KEY, **settings).sample()) == set(Cems.variables)
    assert era5.origins([era5.sample_day]) == {}
