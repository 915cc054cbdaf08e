from dataclasses import replace
from datetime import date, timedelta
from types import SimpleNamespace

import pandas as pd
import pytest

from fire_ops.config.base import Period
from fire_ops.config.services import Downloads
from fire_ops.errors import FireOpsError
from fire_ops.readers.tables.firms import read_detections
from fire_ops.schema.days import DAY, between
from fire_ops.sources.fires.firms_api import FirmsApi
from fire_ops.sources.fires.firms_keyless import FirmsKeyless
from fire_ops.sources.fires.heat_sources import mark_heat_sources, persistent_sites
from fire_ops.sources.fires.live_fires import LiveFires
from fire_ops.sources.patience import patiently
from fire_ops.sources.web import UnavailableError
from fire_ops_tests.standins import KEY
from fire_ops_tests.standins.server import Reply

LAST_WEEK = between(date(2026, 8, 14), date(2026, 8, 21))
LEAP = between(date(2024, 2, 24), date(2024, 3, 4))


@pytest.fixture
def api(services, settings):
    return FirmsApi(url=services.firms.url, key=KEY, utc_offset_h=8, **settings)


@pytest.fixture
def keyless(services, settings):
    return FirmsKeyless(url=services.firms.url, countries=["China"], utc_offset_h=8, **settings)


def truth(world, days, offset_h=8):
    fires = [fire for day in between(days[0] - DAY, days[-1] + DAY) for fire in world.fires(day)]
    rows = [((time + timedelta(hours=offset_h)).date(), x, y, kind) for x, y, time, kind in fires]
    return sorted(row for row in rows if row[0] in days)


def found(source, days):
    rows = source.read(days)
    return sorted(zip(rows["date"].dt.date, rows.longitude, rows.latitude, rows["type"], strict=True))


@pytest.mark.parametrize(("offset_h", "west"), [(8, 101), (-8, -122), (5.5, -0.5)])
def test_local_days_across_29_february(api, services, world, offset_h, west):
    world.bounds, world.fires_a_day = (west, 30, west + 1, 31), 5
    source = replace(api, bounds=world.bounds, utc_offset_h=offset_h)
    source.fetch(LEAP)
    assert found(source, LEAP) == truth(world, LEAP, offset_h)
    assert len(found(source, LEAP)) > 30
    assert {origin.status for origin in source.origins(LEAP).values()} == {"final"}
    services.firms.calls.clear()
    source.fetch(LEAP)
    assert services.firms.calls == []


def test_a_day_counts_only_once_it_is_complete(api, world):
    world.now = world.now.replace(day=21, hour=0, minute=30)  # yesterday's last rows are still on their way
    api.fetch(LAST_WEEK)
    assert max(api.origins(LAST_WEEK)) == date(2026, 8, 19)
    with pytest.raises(FireOpsError, match="lacks 2026-08-20 to 2026-08-21"):
        api.read(LAST_WEEK)
    world.now += timedelta(hours=4)
    api.fetch(LAST_WEEK)
    assert max(api.origins(LAST_WEEK)) == date(2026, 8, 20)


def test_days_after_a_feed_stops_are_unknown(api, services):
    services.firms.latency = pd.Timedelta(days=3)
    api.fetch(LAST_WEEK)
    assert list(api.origins(LAST_WEEK)) == LAST_WEEK[:3]


def test_days_before_the_satellite_are_unknown(api):
    api.fetch(days := between(date(2018, 3, 30), date(2018, 4, 3)))
    assert list(api.origins(days)) == days[-2:]


def test_a_complete_day_without_fires_is_known(api):
    quiet = replace(api, bounds=(10, 10, 11, 11))
    quiet.fetch(days := [LEAP[0], LAST_WEEK[0]])
    assert list(quiet.origins(days)) == days
    assert quiet.read(days).empty


def test_late_rows_revise_only_their_days(api, services, world):
    services.firms.outage = {date(2026, 8, 18)}
    api.fetch(LAST_WEEK)
    before = api.origins(LAST_WEEK)
    services.firms.outage = set()
    api.fetch(LAST_WEEK)
    assert [day.day for day, origin in api.origins(before).items() if origin != before[day]] == [18, 19]


def test_the_steelworks_is_masked_until_science_quality_arrives(api, world):
    days = LAST_WEEK[:4]
    api.fetch([LEAP[0].replace(year=2026), *days])
    early = api.origins(days)
    assert {origin.status for origin in early.values()} == {"preliminary"}
    assert found(api, days) == truth(world, days)
    assert (api.read(days)["type"] == 2).sum() == 4
    world.now += timedelta(days=130)
    api.fetch([])
    assert all(o.status == "final" and o.revision != early[d].revision for d, o in api.origins(days).items())
    assert found(api, days) == truth(world, days)
    assert api.read(days).science_quality.all()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("Invalid MAP_KEY."), "quota is used up: run again"),  # since it has just taken the key
        (Reply("Exceeding allowed transaction limit."), "quota is used up: run again in ten minutes"),
        (Reply("latitude,longitude,when\n27.5,101.5,today\n"), "is not a FIRMS file"),
    ],
)
def test_a_failed_call_is_no_day_without_fires(api, services, reply, message):
    services.firms.fail("area", reply)
    with pytest.raises(FireOpsError, match=message):
        api.fetch(LEAP)
    assert api.origins(LEAP) == {}


@pytest.mark.parametrize("status", [200, 400, 401])
def test_a_spent_quota_is_told_from_a_wrong_key_and_costs_no_pause(api, services, world, pauses, status):
    firms = services.firms
    firms.quota, firms.when_spent = 10, Reply("Invalid MAP_KEY.", status)
    for call in (lambda: api.fetch(LEAP), lambda: api.fetch(LEAP), lambda: api.fetch_latest(LAST_WEEK[-2])):
        with pytest.raises(UnavailableError, match="quota is used up"):
            call()
    with pytest.raises(FireOpsError, match="rejected the key") as raised:
        replace(api, key="wr0ng").fetch(LEAP)
    assert (isinstance(raised.value, UnavailableError), pauses) == (False, [])
    firms.quota = 20  # too little to begin again
    api.fetch(LEAP)
    assert found(api, LEAP) == truth(world, LEAP)


def test_a_backfill_waits_for_the_quota(api, services, world, monkeypatch):
    def wait(seconds):
        waits_s.append(seconds)
        services.firms.quota = 10

    waits_s, services.firms.quota = [], 0
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=wait))
    patiently(Downloads(), lambda: api.fetch(LEAP))
    assert (found(api, LEAP), waits_s) == (truth(world, LEAP), [60, 120])


@pytest.mark.parametrize("product", ["VIIRS_NOAA20", "MODIS"])
def test_keyless_years_and_last_week(keyless, world, product):
    source = replace(keyless, product=product)
    source.fetch(days := [*LEAP, date(2026, 3, 3), *LAST_WEEK])
    statuses = {day: origin.status for day, origin in source.origins(days).items()}
    assert statuses == dict.fromkeys(LEAP, "final") | dict.fromkeys(LAST_WEEK[1:6], "preliminary")
    assert found(source, LEAP) == truth(world, LEAP)


def test_an_outage_in_the_recent_file_is_unknown(keyless, services):
    services.firms.outage = {date(2026, 8, 18)}
    keyless.fetch(LAST_WEEK)
    assert list(keyless.origins(LAST_WEEK)) == LAST_WEEK[1:3]


def test_a_misspelt_country_is_an_error(keyless):
    with pytest.raises(FireOpsError, match="check the country's spelling"):
        replace(keyless, countries=["China", "Birma"]).fetch(days := [date(2020, 5, 5)])
    assert keyless.origins(days) == {}


@pytest.mark.parametrize(("keep_types", "least_found"), [(True, 0.75), (False, 0.4)])
def test_the_mask_finds_much_of_spains_industry(real_data, keep_types, least_found):
    history, year = (read_detections(real_data / f"spain/firms/modis_{y}_Spain.csv") for y in (2019, 2020))

    def untyped(rows):
        return rows.assign(type=pd.array([None] * len(rows), "Int64"))

    sites = persistent_sites(history if keep_types else untyped(history))
    masked = mark_heat_sources(untyped(year), sites)["type"] == 2
    found, lost = (masked[year["type"] == kind].mean() for kind in (2, 0))
    print(f"{found:.0%} of the fixed sources found, {lost:.1%} of the vegetation fires left out")
    assert found > least_found
    assert lost < 0.01


def test_an_outage_is_unknown_and_a_new_country_is_fetched(services, settings):
    days = between(date(2023, 1, 2), date(2024, 12, 30))
    services.firms.outage = set(between(date(2024, 4, 1), date(2024, 5, 30)))
    options = settings | {"url": services.firms.url, "utc_offset_h": 0}
    firms = FirmsKeyless(countries=["China"], **options)
    firms.fetch(days)
    assert set(days) - firms.origins(days).keys() == services.firms.outage
    assert FirmsKeyless(countries=["China", "Laos"], **options).origins(days) == {}


@pytest.mark.parametrize("route", ["api", "keyless"])
def test_twelve_days_of_outage_are_unknown_and_a_quiet_spell_is_not(request, services, route):
    source = replace(request.getfixturevalue(route), utc_offset_h=0)
    days = between(date(2024, 3, 1), date(2024, 5, 31))
    services.firms.outage, services.firms.quiet = set(days[10:22]), set(days[40:80])
    source.fetch(days)
    assert set(days) - source.origins(days).keys() == services.firms.outage
    services.firms.calls.clear()
    source.fetch(days)
    assert services.firms.calls == []


def test_nasas_list_tells_an_outage_that_is_too_short_to_notice(api, services):
    source = replace(api, utc_offset_h=0, satellites=["NOAA-20"])
    services.firms.outage = set(LEAP[2:4])
    services.firms.listed = {"NOAA-20 (VIIRS)": LEAP[2:3] + LEAP[6:7], "Suomi NPP (VIIRS)": LEAP}
    source.fetch(LEAP)
    assert set(LEAP) - source.origins(LEAP).keys() == {LEAP[2]}  # the other listed day has detections


def tonight(source, world):
    """Fetch as a night does, with NOAA-20 for the label."""
    others = [replace(source, product=name) for name in ("MODIS", "VIIRS_SNPP")]
    live, today = LiveFires([source], Period(), others), date(2026, 8, 21)
    live.fetch([LEAP[0].replace(year=2026), *LAST_WEEK])
    live.fetch_latest(today)
    return live, today, world.now


def test_every_satellite_counts_tonight_and_the_steelworks_does_not(api, world):
    world.fires_a_day = 200
    live, today, now = tonight(api, world)
    fires, known_until, fault = live.active(now, today)
    seen = [fire for day in LAST_WEEK for fire in world.fires(day) if fire[3] == 0]
    since, until = pd.Timestamp("2026-08-19 16:00"), world.utc - pd.Timedelta(hours=3)
    expected = sorted(x for x, _, time, _ in seen if since <= time <= until)
    assert expected
    for satellite in ("Aqua", "NOAA-20"):
        assert sorted(fires.loc[fires["satellite"] == satellite, "longitude"]) == expected
    assert (known_until, fault) == (now, None)
    assert "NOAA20 ends 33 hours ago" in live.active(now + timedelta(hours=33), today).fault
    assert "has not been downloaded" in live.active(now + 2 * DAY, today + 2 * DAY).fault


@pytest.mark.parametrize("is_listed", [True, False])
def test_an_outage_tonight_is_a_fault(api, services, world, is_listed):
    services.firms.outage = set(LAST_WEEK[-3:] if is_listed else LAST_WEEK[2:])
    services.firms.listed = {"NOAA-20 (VIIRS)": services.firms.outage if is_listed else []}
    api.fetch(between(date(2026, 8, 5), LAST_WEEK[0]))
    live, today, now = tonight(api, world)
    assert "outage" in live.active(now, today).fault


def test_damaged_downloads_are_a_fault_and_hide_no_other_satellite(api, world, tmp_path):
    world.fires_a_day = 200
    live, today, now = tonight(api, world)
    for path in tmp_path.glob("*NOAA20*/*.parquet"):
        path.write_bytes(b"")
    fires, _, fault = live.active(now, today)
    assert set(fires["satellite"]) == {"Aqua"}
    assert "downloads of FIRMS VIIRS_NOAA20 are damaged" in fault
