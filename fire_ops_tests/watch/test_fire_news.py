import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from fire_ops.bulletin import fire_news, fire_phrases
from fire_ops.bulletin.fire_news import fire_alerts
from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.products.places import Places
from fire_ops.products.reach import Reach
from fire_ops.products.sightings import COLUMNS, Sightings
from fire_ops.products.threats import burning_at
from fire_ops.sources.fires.active_fires import naive_utc
from fire_ops_tests.homes import TODAY, copy_home, use_home
from fire_ops_tests.watch.cases import HOUR, lay_lines, place


@pytest.fixture(scope="module")
def pipeline(island_home, tmp_path_factory):
    copy_home(island_home, home := tmp_path_factory.mktemp("lines") / "home")
    with pytest.MonkeyPatch.context() as patch:
        use_home(patch, home)
        lay_lines(region := load_region())
        yield Pipeline(region)


class Reader:
    """Someone who gets the alerts of the fires that a test lights, at the chance that it sets."""

    def __init__(self, pipeline):
        self.pipeline, self.at, self.rows, self.told = pipeline, pipeline.region.night_of(TODAY), [], {}
        self.chance = 0.0

    def hears(self, *places_km, after=HOUR, frp_mw=10):
        self.at += after
        self.rows += [(*place(*each), naive_utc(self.at), True, "Aqua", frp_mw) for each in places_km]
        table = (
            pd.DataFrame(self.rows, columns=list(COLUMNS)[:6]).reindex(columns=list(COLUMNS)).astype(COLUMNS)
        )
        seen = Sightings(table, table[:0], True, self.at, None)
        burning = burning_at(self.pipeline, self.at, True, sightings=seen, places=Places(self.pipeline.grid))
        alerts, self.burning = fire_alerts(burning, self.told), burning
        self.told |= {alert.topic: alert.ongoing for alert in alerts}
        return "".join(alert.body(self.pipeline.region) for alert in alerts if alert.news)


@pytest.fixture
def reader(pipeline, monkeypatch):
    reader, chances = Reader(pipeline), Reach.chances
    monkeypatch.setattr(Reach, "chances", lambda *given: chances(*given).assign(reach_chance=reader.chance))
    return reader


def test_alerts_follow_the_chance_and_a_wavering_one_is_no_news(reader):
    texts = [reader.hears((6, 0)) for reader.chance in (0.0, 0.2, 0.0, 0.2, 0.4, 0.2, 0.4)]
    assert list(map(bool, texts)) == [0, 1, 0, 0, 1, 0, 0]
    assert "6.2 km away, no nearer than before; chance of being reached within 48 h: 40%" in texts[4]


def test_a_fire_that_runs_along_a_line_is_one_event_and_another_fire_is_news(reader):
    assert [bool(reader.hears((2, north_km))) for north_km in (-9, -7, -5, -3, 5)] == [1, 0, 0, 0, 1]


def test_a_further_circuit_is_told_with_those_already_threatened(reader):
    assert "Trunk" not in reader.hears((2.9, 0))
    text = reader.hears((2.2, 0))
    assert "– Trunk (400 kV): 2.4 km away, 0.7 km nearer than before" in text
    assert "– Threatened as before: <b>Spur</b>." in text


def test_a_fire_outlasts_a_cloudy_day_but_not_a_week(reader):
    assert [bool(reader.hears((2, 0), after=timedelta(days))) for days in (0, 2, 7)] == [1, 0, 1]


def test_a_large_fire_is_told_once_however_far_from_a_line(reader):
    assert not reader.hears((40, 0))
    assert "Large fire" in reader.hears((40.5, 0), frp_mw=2000)
    assert not reader.hears((41, 0), frp_mw=3000)
    assert reader.hears((2, 0), frp_mw=2000).count("Large fire") == 1


def test_many_fires_fill_several_messages_and_the_last_counts_the_rest(reader, monkeypatch):
    ten = [(east_km, north_km) for east_km in (-2.5, 2.5) for north_km in np.arange(-8, 9, 4)]
    assert [text.count("Hot pixels") for text in (reader.hears(*ten), reader.hears())] == [10, 0]
    monkeypatch.setattr(fire_news, "MOST_MESSAGES", 1)
    reader.told.clear()
    assert "And 2 more, on Trunk" in reader.hears()


@pytest.mark.parametrize(
    ("old_grade", "east_km", "is_news"), [(0, 0.9, False), (1, 0.1, True), (2, 0.1, False)]
)
def test_a_memory_from_before_incidents_repeats_no_alert(reader, old_grade, east_km, is_news):
    keys = {json.dumps([line, *place(1), str(TODAY), old_grade]) for line in ("small", "big")}
    reader.told, reader.chance = {"fire": keys}, 0.9
    assert bool(reader.hears((east_km, 0))) == is_news


def test_a_large_fire_leads_one_that_may_be_out_and_its_chance_is_the_least(reader):
    reader.hears((0.1, -9))
    assert "48 h: not ruled out" in reader.hears((8, 5), after=30 * HOUR, frp_mw=2000)
    headline = fire_phrases.headline(reader.burning).text("en")
    assert headline.startswith("Large fire")
    assert headline.endswith("Last seen Thu 14 Aug 2025 06:00.")
    reader.chance = 0.03
    assert "48 h: at least 3%" in reader.hears((8, 5))
