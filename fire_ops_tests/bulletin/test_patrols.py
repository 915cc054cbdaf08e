import json
from dataclasses import replace
from datetime import UTC, datetime
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import time_machine
from pydantic import ValidationError

from fire_ops.bulletin.answers import answers
from fire_ops.bulletin.gathering import gather
from fire_ops.bulletin.messages import LANGUAGES, say
from fire_ops.bulletin.patrol_files import as_record, as_table, to_gpx, to_kml
from fire_ops.bulletin.patrol_news import patrol_news
from fire_ops.bulletin.patrols import patrols_of
from fire_ops.bulletin.positions import position
from fire_ops.config import load_region
from fire_ops.config.patrols import PatrolSettings
from fire_ops.lines.patrols import crowding
from fire_ops.products.catalog import Pipeline
from fire_ops.products.hours import forecast_steps
from fire_ops.products.outlook import Outlook
from fire_ops.products.places import Places
from fire_ops.readers.grids.local_day import relative_humidity_pct
from fire_ops.reports.threat_marks import fire_time
from fire_ops.schema.classes import FIRE_WEATHER
from fire_ops.schema.days import DAY
from fire_ops_tests.bulletin.cases import EARTH, GRID, NAMES
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, on_morning, use_home
from fire_ops_tests.standins.open_data import OpenData
from fire_ops_tests.standins.world import World


@pytest.fixture(scope="module")
def burning(issued_home):
    """The island's morning at the moment of its bulletin, with a fire beside a line."""
    with pytest.MonkeyPatch.context() as patch:
        use_home(patch, issued_home)
        with time_machine.travel(fire_time(Outlook(region := load_region(), TODAY), TODAY), tick=False):
            return gather(Pipeline(region, TODAY), TODAY)


@pytest.fixture
def calm(burning):
    """Its first day, without the fire."""
    no_threats = replace(burning.burning, spans=burning.burning.spans[:0])
    return replace(burning, burning=no_threats, days=burning.days[:1])


def budgeted(situation, **settings):
    region = situation.region.model_copy(update={"patrols": PatrolSettings(**settings)})
    return replace(situation, region=region)


def with_spans(situation, **columns):
    return replace(situation, days=[replace(situation.today, spans=situation.today.spans.assign(**columns))])


def span_ids(patrols):
    return {span_id for place in patrols.places for span_id in place.span_ids}


def test_a_town_is_named_with_its_own_district():
    west, east = shapely.box(0, 0, 5000, 9000), shapely.box(5000, 0, 15_000, 9000)
    districts = gpd.GeoDataFrame({"name": ["Pontevedra", "Orense"]}, geometry=[west, east], crs=GRID.crs)
    towns = gpd.GeoDataFrame({"name": ["Forcarei"]}, geometry=[shapely.Point(4000, 4000)], crs=GRID.crs)
    points = shapely.points([(7000, 7000), (4000, 900), (4300, 4000), (1000, 4100)])
    found = Places.around(GRID, districts, towns).describe(points)
    assert found["district"][0] == "Orense"
    assert [position(row).text("en") for _, row in found.iterrows()] == [
        f"{how} Forcarei, Pontevedra" for how in ("4 km NE of", "3 km S of", "at", "3 km W of")
    ]
    assert position(found.iloc[0]).text("zh") == "Forcarei（Pontevedra）东北 4 公里"
    assert position(Places.around(GRID, districts, towns[:0]).describe(points).iloc[0]).text("en") == "Orense"
    assert position(Places(GRID).describe(shapely.points([(0, 0)])).iloc[0]).text("en") == "40.00000, 0.00000"


def test_a_region_has_one_budget():
    with pytest.raises(ValidationError, match="only one of km_per_day and threshold"):
        PatrolSettings(km_per_day=100, threshold=1e-4)


def test_the_list_spends_its_budget_and_orders_places_by_their_chance(calm):
    [patrols] = patrols_of(budgeted(calm, km_per_day=120))
    assert 119 < patrols.length_km <= 120
    chances = [place.chance_per_km for place in patrols.places]
    assert len(chances) > 2
    assert chances == sorted(chances, reverse=True)
    for place in patrols.places:
        assert sorted(each for stretch in place.stretches for each in stretch.span_ids) == sorted(
            place.span_ids
        )
        for stretch in place.stretches:
            assert EARTH.geometry_length(stretch.geometry) / 1000 == pytest.approx(
                stretch.length_km, rel=1e-3
            )
    assert "daily weather files" in say(patrols.notes(), "en")
    assert patrols.places[0].when() is None
    assert patrols_of(calm)[0].places[0].drivers


def test_a_threatened_span_leads_today_and_tomorrow_whatever_its_chance(burning):
    threatened = burning.burning.threatened_spans
    today, tomorrow, later, *_ = patrols_of(budgeted(burning, threshold=0.99))
    assert span_ids(today) == span_ids(tomorrow) == set(threatened["span_id"])
    assert not later.places
    first = patrols_of(burning)[0].places[0]
    assert (first.reason, first.spans[0]) == ("threatened", threatened.index[0])
    assert first.incident_id == threatened["incident"].iloc[0]
    assert first.why()[0].text("en").startswith("Threatened by an active fire")


def test_the_card_and_a_crews_pin_say_when_the_fire_was_last_seen(burning):
    seen = burning.burning.incidents["last_seen"][0]
    words = f"Last seen {seen:%a %d %b %Y %H:%M}."
    patrols = patrols_of(burning)
    assert words in answers(burning, patrols)[0].facts[0].text("en")
    assert words in ElementTree.fromstring(to_gpx(burning.region, patrols[0])).findtext("{*}wpt/{*}desc")


def test_what_is_unknown_never_reads_as_safe(calm):
    [quiet] = patrols_of(budgeted(calm, threshold=0.99))
    assert quiet.summary().text("en") == "No line reaches the score for a patrol."
    [blank] = patrols_of(with_spans(calm, corridor_probability=np.nan))
    assert blank.unknown_km == pytest.approx(100 * blank.budget_km)
    assert not blank.places
    [blind] = patrols_of(
        replace(budgeted(calm, threshold=0.99), burning=replace(calm.burning, is_known=False))
    )
    for patrols, words in ((blank, "could not be ranked"), (blind, "threatened line may be missing")):
        assert "does not mean safe" in patrols.summary().text("en")
        assert words in to_gpx(calm.region, patrols).decode()
        assert words in to_kml(calm.region, patrols).decode()
    assert as_table([blank], "en").empty


def test_other_rankings(calm):
    spans = calm.today.spans
    weights = np.where(spans.index == (heavy := spans["line_risk_per_km"].idxmin()), 1e9, 1)
    heavier = replace(calm, spans=calm.spans.assign(consequence=weights))
    [weighted] = patrols_of(budgeted(heavier, rank_by="line_fire"))
    assert (weighted.places[0].reason, weighted.places[0].spans[0]) == ("line_fire", heavy)
    no_model = replace(calm, days=[replace(calm.today, provenance={})])
    [by_weather] = patrols_of(budgeted(no_model, threshold=1e-4))
    assert (by_weather.ranked_by, by_weather.places[0].fwi) == ("fire_weather", spans["fwi"].max())
    assert (
        as_record(by_weather.places[0], "en")["danger_class"]
        == FIRE_WEATHER[by_weather.places[0].danger_class].name
    )
    assert by_weather.budget_km == weighted.budget_km


def test_a_discount_for_crowding_spends_the_budget_on_lines_that_stand_alone(calm):
    chance = -np.expm1(-1e-7 * calm.spans["length_m"])
    is_crowded = crowding(calm.spans.geometry.to_numpy()) > 1.5
    situation = with_spans(calm, corridor_probability=chance * np.where(is_crowded, 1.2, 1))
    [plain], [spread] = (patrols_of(budgeted(situation, discount_crowding=each)) for each in (False, True))
    assert all(is_crowded[place.spans].all() for place in plain.places)
    assert not any(is_crowded[place.spans].any() for place in spread.places)
    assert spread.length_km == pytest.approx(plain.length_km, abs=1)


def test_a_place_is_news_once_and_again_after_two_weeks_off_the_list(calm):
    def night(days_later, told, worst):
        chance = np.where(calm.spans.index.isin(worst), 0.1, 0)
        situation = budgeted(with_spans(calm, corridor_probability=chance), km_per_day=50)
        day = TODAY + days_later * DAY
        news, told, _ = patrol_news(
            replace(situation, issue_day=day, days=[replace(situation.today, day=day)]), told
        )
        return len(news), told

    here, far = range(3), [calm.spans.distance(calm.spans.geometry[0]).idxmax()]
    nights = [(0, here), (0, here), (1, range(1, 5)), (2, far), (3, here), (17, here), (32, here)]
    counts, told = [], set()
    for days_later, worst in nights:
        count, told = night(days_later, told, worst)
        counts.append(count)
    assert counts == [1, 0, 0, 1, 0, 0, 1]
    assert night(0, set(calm.spans["span_id"][:3]), here)[0] == 0


def test_a_place_at_the_foot_of_the_list_is_news_once_it_rises(calm):
    whole = budgeted(calm, network_share=1)
    [patrols] = patrols_of(whole)
    news, told, places = patrol_news(whole, set())
    assert [place.id for place in places] == [place.id for place in patrols.places[:10]]
    assert f"({patrols.places[0].pin['latitude']:.5f}, " in news[0].text("en")
    last = patrols.places[-1]
    risen = with_spans(whole, corridor_probability=np.where(calm.spans.index.isin(last.spans), 0.1, 0))
    assert last.pin["span_id"] in {each for place in patrol_news(risen, told)[2] for each in place.span_ids}


@pytest.mark.parametrize("language", LANGUAGES)
def test_phones_read_the_list_and_names_stay_text(calm, tmp_path, language):
    bulletin = calm.region.bulletin.model_copy(update={"language": language})
    region = calm.region.model_copy(update={"bulletin": bulletin})
    [patrols] = patrols_of(budgeted(with_spans(calm, name=f"{NAMES[0]}\x00&"), km_per_day=80))
    pins = [(place.pin["longitude"], place.pin["latitude"]) for place in patrols.places]
    (gpx := tmp_path / "list.gpx").write_bytes(to_gpx(region, patrols))
    (kml := tmp_path / "list.kml").write_bytes(to_kml(region, patrols))
    points, tracks = (gpd.read_file(gpx, layer=layer) for layer in ("waypoints", "tracks"))
    marks = gpd.read_file(kml)
    for found, paths in (
        (points, tracks),
        (marks[marks.geom_type == "Point"], marks[marks.geom_type != "Point"]),
    ):
        np.testing.assert_allclose(found.get_coordinates(), pins)
        assert sum(map(EARTH.geometry_length, paths.geometry)) / 1000 == pytest.approx(
            patrols.length_km, rel=1e-3
        )
    assert points["name"][0] == f"1. {patrols.places[0].where().text(language)}"
    assert f"{NAMES[0]}&" in points["desc"][0]
    descriptions = [each.text for each in ElementTree.parse(kml).iterfind(".//{*}description")]
    assert "&lt;script&gt;" in descriptions[1]
    assert not any("<script" in text for text in descriptions)
    json.dumps([as_record(place, language) for place in patrols.places], allow_nan=False)


def test_the_export_and_verify_apply_the_bulletins_rule(shared, burning, calm, tmp_path):
    fire_ops("export", "patrols", TODAY, TODAY + 2 * DAY, out := tmp_path / "list.gpkg", "--issued", TODAY)
    expected = as_table(patrols_of(burning)[:3], "en").drop(columns="geometry")
    pd.testing.assert_frame_equal(
        pd.DataFrame(gpd.read_file(out)[expected.columns]).astype(expected.dtypes), expected
    )

    printed = fire_ops("verify", TODAY, TODAY, "--km-per-day", 75, "--out", out := tmp_path / "scores.csv")
    scores = pd.read_csv(out).set_index(["rule", "lead"])["km_per_day"]
    assert scores["patrol list", "0"] == pytest.approx(patrols_of(budgeted(calm, km_per_day=75))[0].length_km)
    threshold = printed.split("threshold = ")[1].split(". ")[0]
    fire_ops("verify", TODAY, TODAY, "--threshold", threshold, "--out", out)
    scores = pd.read_csv(out).set_index(["rule", "lead"])["km_per_day"]
    assert [scores[rule, "published"] for rule in ("patrol list", "list by FWI")] == pytest.approx(
        [75, 75], abs=3
    )


def test_a_forecast_with_steps_gives_each_place_its_hours(island, calm):
    world = World(calm.grid.bounds_lon_lat, datetime(2025, 8, 14, 7, tzinfo=UTC))
    service = OpenData(world)
    forecast = f'source = "ecmwf"\nurls = ["{service.urls[0]}"]\ndays_ahead = 0'
    region = edit_region('source = "files"\nfiles = "forecasts/*.nc"', forecast)
    try:
        with on_morning():
            outlook = Outlook(region, TODAY)
            outlook.weather.fetch([TODAY])
            outlook.issue_weather()
    finally:
        service.close()
    with on_morning(TODAY + 3 * DAY):
        steps = forecast_steps(Outlook(region, TODAY, replay=True).weather, TODAY)
        assert forecast_steps(Pipeline(region).weather, TODAY) is None
    [patrols] = patrols_of(replace(calm, days=[replace(calm.today, steps=steps)]))
    place, offset = patrols.places[0], pd.Timedelta(hours=region.utc_offset_hours)
    local = pd.date_range(TODAY, periods=24, freq="h")
    truth = world.weather(local - offset, [place.pin["latitude"]], [place.pin["longitude"]]).squeeze()
    humidity_pct = relative_humidity_pct(truth.t2m.values - 273.15, truth.d2m.values - 273.15)
    start, end, gust_max_ms, humidity_min_pct = place.hours
    assert start <= local[np.argmax(truth.fg10.values * (100 - humidity_pct))] <= end <= start + DAY / 2
    assert (gust_max_ms, humidity_min_pct) == pytest.approx(
        (truth.fg10.values.max(), humidity_pct.min()), rel=0.15
    )
    assert place.when().text("en").startswith(f"{start:%H}:00 to {end:%H}:00: gusts to {gust_max_ms:.0f} m/s")
    assert "UTC-1" in say(patrols.notes(), "en")
