import json
import time
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.errors import FireOpsError
from fire_ops.schema.days import between
from fire_ops.schema.variables import CEMS, WEATHER
from fire_ops.sources.weather.cds_archive import plan
from fire_ops.sources.weather.cems import Cems
from fire_ops.sources.weather.era5 import Era5
from fire_ops_tests.standins import KEY
from fire_ops_tests.standins.world import EPOCH

DAY = [date(2024, 2, 10)]
AUGUST = between(date(2026, 8, 2), date(2026, 8, 20))
SICHUAN = (97.3, 26.0, 108.6, 34.4)


@pytest.fixture
def era5(services, settings):
    return Era5(url=services.cds.url, key=KEY, utc_offset_h=8, **settings)


@pytest.fixture
def cems(services, settings):
    return Cems(url=services.ewds.url, key=KEY, **settings)


@pytest.mark.parametrize(
    ("bounds", "offset_h", "noon_utc"),
    [
        ((101.1, 27.1, 101.4, 27.4), 8, ["04:00"]),
        ((-121.4, 44.1, -121.1, 44.4), -8, ["20:00"]),
        ((77.1, 30.1, 77.4, 30.4), 5.5, ["06:00", "07:00"]),
        ((-0.2, 51.1, 0.2, 51.4), 0, ["12:00"]),
    ],
)
def test_era5_days_anywhere_across_29_february(era5, world, bounds, offset_h, noon_utc):
    source = replace(era5, bounds=bounds, utc_offset_h=offset_h)
    days = between(date(2024, 2, 28), date(2024, 3, 1))
    source.fetch(days)
    weather = source.read(days)
    assert set(weather) == set(WEATHER)
    assert weather.notnull().all().to_dataarray().all()
    assert list(weather.longitude) == pytest.approx(np.floor(4 * bounds[0]) / 4 + np.array([0, 0.25, 0.5]))
    for day in days:
        noon = pd.to_datetime([f"{day} {clock}" for clock in noon_utc])
        truth = world.weather(noon, weather.latitude.values, weather.longitude.values).t2m.mean("time")
        np.testing.assert_allclose(weather.noon_temperature_c.sel(time=str(day)), truth - 273.15, atol=1e-3)
    assert {origin.status for origin in source.origins(days).values()} == {"final"}


def test_the_request_uses_current_keys_and_all_hours(era5, services):
    era5.fetch(DAY)
    (request,) = services.cds.requests
    assert (request["data_format"], request["area"], len(request["time"])) == (
        "netcdf",
        [28, 101, 27, 102],
        24,
    )
    assert "format" not in request


def test_final_era5_replaces_the_preliminary(era5, services, world):
    era5.fetch(AUGUST)
    early = era5.origins(AUGUST)
    assert list(early) == between(date(2026, 8, 2), date(2026, 8, 15))
    assert {origin.status for origin in early.values()} == {"preliminary"}
    before = era5.read(early)
    era5.fetch(AUGUST)
    assert len(services.cds.jobs) == 1
    world.now += timedelta(days=1)
    era5.fetch(AUGUST)
    assert services.cds.requests[-1]["day"] == ["15", "16"]
    assert era5.origins(early) == early
    assert max(era5.origins(AUGUST)) == date(2026, 8, 16)
    world.now += timedelta(days=100)
    era5.fetch([])
    assert all(
        o.status == "final" and o.revision != early[d].revision for d, o in era5.origins(early).items()
    )
    change = before.temperature_max_c - era5.read(early).temperature_max_c
    np.testing.assert_allclose(change, services.cds.PRELIMINARY_ERROR_K, atol=1e-3)


def test_a_day_that_lacks_hours_is_left_out(era5, world):
    world.now -= timedelta(hours=11)  # ERA5 now ends at 15:00 local time
    era5.fetch(AUGUST)
    assert max(era5.origins(AUGUST)) == date(2026, 8, 14)


def test_twenty_years_of_sichuan_take_at_most_a_request_a_month(era5, cems):
    days = between(date(2001, 1, 1), date(2020, 12, 31))
    for source, count in ((era5, 80), (cems, 20)):
        source = replace(source, bounds=SICHUAN)
        batches = source.batches(source.foreseen(days))
        assert len(batches) == count
        assert [day for batch in batches for day in batch.days] == days[::-1]


def test_a_repeat_makes_no_call(era5, cems, services):
    days = between(date(2023, 11, 10), date(2024, 2, 10))
    for source, store in ((era5, services.cds), (cems, services.ewds)):
        source.fetch(days[-5:])
        source.fetch(days)
        months = Counter((r["year"][0], month) for r in store.requests for month in r["month"])
        assert list(months.values()) == [1] * 4
        store.calls.clear()
        source.fetch(days)
        assert store.calls == []
        assert list(source.origins(days)) == days


@given(st.sets(st.integers(0, 26)), st.sets(st.integers(0, 800), max_size=9), st.integers(1, 400))
def test_a_plan_asks_for_exactly_the_days(months, gaps, most_days):
    calendar = between(date(2023, 1, 1), date(2025, 3, 31))
    days = {
        d for n, d in enumerate(calendar) if 12 * (d.year - 2023) + d.month - 1 in months and n not in gaps
    }
    batches = plan(days, most_days)
    assert sorted(day for batch in batches for day in batch) == sorted(days)
    for batch in batches:
        year, in_months, numbers = batch[0].year, {d.month for d in batch}, {d.day for d in batch}
        assert len(batch) <= most_days
        assert {d for d in calendar if d.year == year and d.month in in_months and d.day in numbers} == set(
            batch
        )


def test_a_lowered_cost_limit_splits_the_batches(era5, services):
    services.cds.cost_limit = 40_000
    era5.fetch(days := between(date(2024, 1, 2), date(2024, 3, 30)))
    assert [request["month"] for request in services.cds.requests] == [["03"], ["02"], ["01"]]
    assert list(era5.origins(days)) == days
    services.cds.cost_limit = 10
    with pytest.raises(FireOpsError, match="even one day too large"):
        era5.fetch([date(2020, 5, 5)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"key": "another"}, "rejected the key: use the token at http"),
        ({"licensed": False}, "not accepted: accept it at http.*/datasets/reanalysis-era5"),
        ({"outcomes": ["rejected"] * 3}, "queued requests .* limited.*run again"),
        ({"outcomes": ["failed"] * 3}, "The job has failed The worker ran out of memory"),
    ],
)
def test_refusals_name_cause_and_fix(era5, services, change, message):
    vars(services.cds).update(change)
    with pytest.raises(FireOpsError, match=message):
        era5.fetch(DAY)
    assert era5.origins(DAY) == {}


@pytest.mark.parametrize("key", ["", "1234:abcd"])
def test_a_missing_or_old_key_is_refused(era5, key):
    with pytest.raises(FireOpsError, match="needs a key"):
        replace(era5, key=key).fetch(DAY)


@pytest.mark.parametrize("outcome", ["rejected", "dismissed", "failed"])
def test_a_job_thrown_out_of_the_queue_is_submitted_again(cems, services, outcome):
    services.ewds.outcomes = [outcome]
    cems.fetch(DAY)
    assert len(services.ewds.jobs) == 2
    assert list(cems.origins(DAY)) == DAY


@pytest.fixture
def stuck(cems, services, pauses):
    services.ewds.stuck = True
    with pytest.raises(
        FireOpsError, match="job 0 is still accepted at the deadline: the next run resumes it"
    ):
        replace(cems, limits=replace(cems.limits, deadline_s=150, pause_s=20)).fetch(DAY)
    assert 0 < sum(pauses) < 150
    assert len(services.ewds.jobs) == 1
    assert cems.origins(DAY) == {}
    return services.ewds


@pytest.mark.parametrize(("meanwhile", "jobs"), [("finished", 1), ("expired", 2), ("forgotten", 1)])
def test_a_queued_job_is_resumed_after_a_restart(cems, stuck, meanwhile, jobs):
    stuck.stuck = False
    if meanwhile == "expired":
        stuck.jobs[0]["file"] = None
    if meanwhile == "forgotten":
        stuck.jobs.clear()
    cems.fetch(DAY)
    assert len(stuck.jobs) == jobs
    assert list(cems.origins(DAY)) == DAY


def test_a_job_stuck_for_days_is_replaced(cems, stuck):
    note = cems.months.folder / "job.json"
    note.write_text(json.dumps(json.loads(note.read_text()) | {"submitted": time.time() - 3 * 86_400}))
    stuck.stuck = False
    stuck.jobs[0]["states"] = ["accepted"]
    cems.fetch(DAY)
    assert [job["states"] for job in stuck.jobs] == [["dismissed"], ["successful"]]


def test_data_that_the_catalogue_promises_early_is_asked_for_again_tomorrow(era5, services, world, caplog):
    world.now = world.now.replace(month=9, day=4)
    services.cds.catalogue_lead = pd.Timedelta(days=4)
    era5.fetch(days := [date(2026, 9, 2)])
    assert "2026-09-01 to 2026-09-03 is not available yet" in caplog.text
    assert era5.origins(days) == {}
    world.now += timedelta(days=4)
    era5.fetch(days)
    assert list(era5.origins(days)) == days


def test_cems_across_greenwich(cems, world):
    source = replace(cems, bounds=(-0.5, 40, 0.5, 40.25))
    source.fetch(DAY)
    indices = source.read(DAY)
    assert set(indices) == set(CEMS)
    assert list(indices.longitude) == [-0.5, -0.25, 0, 0.25, 0.5]
    dryness = world.dryness((pd.Timestamp(DAY[0]) - EPOCH).days + 0.5)
    truth = 50 * dryness * (0.9 + 0.1 * np.sin(indices.longitude))
    np.testing.assert_allclose(indices.cems_fwi[0, 0], truth, rtol=1e-6)


def test_cems_is_picked_up_again_after_a_suspension(cems, services, world):
    services.ewds.suspended_after = pd.Timestamp("2026-08-10")
    cems.fetch(AUGUST)
    assert {day: origin.status for day, origin in cems.origins(AUGUST).items()} == dict.fromkeys(
        AUGUST[:9], "preliminary"
    )
    world.now += timedelta(days=30)
    cems.fetch(AUGUST)
    assert [request["dataset_type"] for request in services.ewds.requests] == ["intermediate_dataset"]
    world.now += timedelta(days=90)
    services.ewds.suspended_after = pd.Timestamp.max
    cems.fetch(AUGUST)
    assert [origin.status for origin in cems.origins(AUGUST).values()] == ["final"] * len(AUGUST)
