"""The reach model: what moves its chances, what must not, and that it learns a known law."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_ops.schema.days import between
from fire_ops.spread import reach, training
from fire_ops.spread.incidents import located
from fire_ops.spread.model import DAILY, GROUND, ReachModel, Training
from fire_ops.spread.past import Past
from fire_ops.spread.reach import measures
from fire_ops.spread.sampling import sample

DRY_DAY = {
    **{
        "isi": 8,
        "fwi_season_anomaly": 0.8,
        "temperature_season_anomaly": 0.4,
        "humidity_season_anomaly": -0.6,
    },
    **{"rain_3d_mm": 0, "wind_max_ms": 4, "wind_from_deg": 270},
    **{"fuel_share": 0.8, "shrub_share": 0.3, "crops_share": 0.2, "slope_deg": 3},
}
RING_KM = np.outer([2.5, 3.5, 5, 8, 12], np.exp(1j * np.arange(8) * np.pi / 4)).ravel()


@pytest.fixture(scope="module")
def chances(grid, now):
    """Return a function that gives the built-in model's chances at places in km, written as east + north·j."""

    def at(detections, places_km=RING_KM, **weather):
        places_m = np.asarray(places_km, complex) * 1000
        points = pd.DataFrame(
            {"x_m": places_m.real, "y_m": places_m.imag, "time_utc": now.replace(tzinfo=None)}
        )
        table = measures(located(detections, grid), points).assign(**DRY_DAY | weather)
        return (
            pd.Series(ReachModel.built_in()(table), table.index)
            .reindex(points.index, fill_value=0)
            .to_numpy()
        )

    return at


@pytest.fixture(scope="module")
def fire(seen):
    return pd.concat([seen([0, 0.1], [0, -0.9], 13, 60), seen([0, 0.6], [0.1, 0.7], 2, 400, "Terra")])


def split(grid, seen, rows, now, side):
    """Share each pixel's power among side × side small ones."""
    rows, steps_km = located(rows, grid), (np.arange(side) + 0.5) / side - 0.5
    hours_ago = (now.replace(tzinfo=None) - rows["time_utc"]) / timedelta(hours=1)
    return pd.concat(
        seen(
            rows["x_m"] / 1000 + east,
            rows["y_m"] / 1000 + north,
            hours_ago,
            rows["frp_mw"] / side**2,
            "NOAA-20",
        )
        for east in steps_km
        for north in steps_km
    )


def test_the_chance_falls_with_distance_from_one_to_zero(chances, fire):
    found = chances(fire, [-0.9, -1.1, -2, -5, -10, -19, -21])
    assert (found[0], found[-1]) == (1, 0)
    assert (np.diff(found) < 0).all()


def test_power_freshness_dryness_and_wind_raise_the_chance(chances, fire):
    usual = chances(fire)
    assert (chances(fire.assign(frp_mw=fire["frp_mw"] * 5)) > usual).all()
    assert (chances(fire.assign(time_utc=fire["time_utc"] - timedelta(hours=24))) < usual).all()
    assert (chances(fire, humidity_season_anomaly=-2) > usual).all()
    assert (chances(fire, rain_3d_mm=20) < usual).all()
    assert chances(fire, [4], wind_from_deg=270) > 1.3 * chances(fire, [4], wind_from_deg=90)
    assert chances(fire, [4j], wind_from_deg=180) > 1.3 * chances(fire, [4j], wind_from_deg=0)


@pytest.mark.parametrize("side", [2, 3])
def test_small_pixels_give_the_chances_of_the_large_ones_that_they_make_up(
    chances, fire, grid, seen, now, side
):
    away = fire.assign(longitude=fire["longitude"] + 0.03, latitude=fire["latitude"] + 0.02)
    ratio = chances(split(grid, seen, away, now, side), RING_KM + 2.6 + 2.2j) / chances(
        away, RING_KM + 2.6 + 2.2j
    )
    assert np.median(ratio) == pytest.approx(1, abs=0.05)
    assert ratio == pytest.approx(1, abs=0.25)


def test_more_satellites_do_not_make_a_worse_fire(chances, fire):
    others = [
        fire.assign(satellite=name, time_utc=fire["time_utc"] - timedelta(minutes=minutes))
        for name, minutes in (("Suomi-NPP", 0), ("NOAA-20", 25), ("NOAA-21", 50))
    ]
    assert chances(pd.concat([fire, *others])) == pytest.approx(chances(fire), rel=0.01)


def test_unknown_weather_and_ground_are_severe(chances, fire):
    unknown = chances(fire, **dict.fromkeys((*DAILY, *GROUND), np.nan))
    assert all((unknown > 2 * chances(fire, wind_from_deg=turn)).all() for turn in (0, 90, 180, 270))


def test_a_fire_without_a_power_counts_as_a_usual_one(chances, seen):
    report = seen(0, 0, 1)[["longitude", "latitude", "time_utc"]]
    assert chances(report) == pytest.approx(chances(seen(0, 0, 1, reach.UNSTATED_MW)))


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_a_point_knows_no_later_detection_and_no_other_point(grid, seen, now, seed):
    rng = np.random.default_rng(seed)
    hours_ago = rng.choice(np.arange(-30, 150, 10), 300) + rng.uniform(0, 0.3, 300)
    satellites = rng.choice(["Aqua", "NOAA-20"], 300)
    rows = located(
        seen(*rng.uniform(-40, 40, (2, 300)), hours_ago, rng.lognormal(4, 1, 300), satellites), grid
    )
    time = now.replace(tzinfo=None) - timedelta(minutes=9)
    times = time + pd.to_timedelta(rng.choice([0, 20], 100), "h")
    points = pd.DataFrame(rng.uniform(-6e4, 6e4, (100, 2)), columns=["x_m", "y_m"]).assign(time_utc=times)
    own = points[points["time_utc"] == time]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reach, "PAIRS_AT_ONCE", 200)
        alone = measures(rows[rows["time_utc"] <= time], own)
    pd.testing.assert_frame_equal(alone, measures(rows, points).filter(own.index, axis=0), check_exact=True)


def test_the_sample_stands_for_the_true_ground(grid, seen):
    """Each of many fires is seen twice on one spot, and a day later 5 km on, where it reaches π km²."""
    east_km, north_km = np.mgrid[-450:451:60, -450:451:60].reshape(2, -1)
    rows = pd.concat(
        [seen(east_km, north_km, 26), seen(east_km + 0.01, north_km, 25), seen(east_km + 5, north_km, 2)]
    )
    drawn = sample(located(rows, grid), between(date(2021, 8, 10), date(2021, 8, 20)), 0)
    drawn = drawn[drawn["time_utc"].between("2021-08-14 14:00", "2021-08-15 12:59")]
    assert drawn["fire"].sum() / drawn["exposure"].sum() == pytest.approx(1 / (20**2 - 1), rel=0.1)


def test_the_past_counts_other_years_and_the_same_season(grid, seen):
    rows = located(seen(0.5, 0.5, [0, 24 * 365]), grid).assign(
        date=lambda rows: rows["time_utc"].dt.normalize()
    )
    past = Past.of(rows, between(date(2019, 1, 1), date(2021, 12, 31)))
    dates = pd.to_datetime(["2019-08-15", "2021-08-15", "2025-08-15", "2025-02-13"])
    found = past.columns(pd.DataFrame({"x_m": 500.0, "y_m": 500.0, "date": dates}))
    assert found["past_fires_here"] * 2 * np.pi == pytest.approx([1, 1 / 2, 2 / 3, 2 / 3], rel=0.01)
    assert found["past_fires_near"][3] < 0.001 * found["past_fires_near"][2]


@pytest.fixture(scope="module")
def running_fires(grid, seen):
    """Three years of fires, of which the strong ones run 2 km east each day."""
    rng = np.random.default_rng(0)
    starts = zip(
        *rng.uniform(-150, 150, (2, 240)), rng.integers(6, 900, 240), rng.random(240) < 0.4, strict=True
    )
    rows = pd.concat(
        seen(
            east + 2 * (step := np.arange(4 if strong else 1)),
            north,
            24 * (days_ago - step),
            800 if strong else 20,
        )
        for east, north, days_ago, strong in starts
    )
    return located(rows, grid).assign(date=lambda rows: rows["time_utc"].dt.normalize())


def test_a_regions_own_model_learns_how_its_fires_run(running_fires, tmp_path):
    days = between(date(2019, 1, 1), date(2021, 8, 15))
    rows = sample(running_fires, days, 0)
    table = rows.join(measures(running_fires, rows), how="inner").assign(**DRY_DAY)
    own = Training(periods=[(days[0], days[-1])], setting={}, past=Past.of(running_fires, days))
    methods, is_reached = training.held_out(table, own), table["fire"]
    expected = methods[training.MODEL] * table["exposure"]
    assert expected.sum() == pytest.approx(is_reached.sum(), rel=0.15)
    assert expected[table["east"] > 0].sum() > 5 * expected[table["east"] < 0].sum()
    assert expected[table["heat"] > 5].mean() > 5 * expected[table["heat"] < 0.1].mean()
    (model := ReachModel.fitted(table, "runs", own)).save(tmp_path)
    assert ReachModel.load(tmp_path)(table).tolist() == model(table).tolist()


def test_too_few_fires_that_spread_teach_nothing(running_fires):
    assert training.shortfall(running_fires) is None
    assert " in 2: add years" in training.shortfall(running_fires[running_fires["date"] >= "2020"])
    assert "found 0 in 0" in training.shortfall(running_fires[running_fires["frp_mw"] < 100])
    assert "found 0 in 0" in training.shortfall(running_fires[:0])
