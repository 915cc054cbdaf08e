import string

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

from fire_ops.bulletin import phrases
from fire_ops.bulletin.messages import catalogue
from fire_ops.bulletin.page_data import LIFT
from fire_ops.lines.drivers import THEMES, main_drivers
from fire_ops.lines.verification import Tally, nearest_spans, new_fires
from fire_ops.schema.classes import DANGER, FIRE_WEATHER, HIGH, LINE, LOW, MODERATE
from fire_ops.schema.legends import COVERS
from fire_ops_tests.bulletin.cases import GRID, spans_of

NORTHWARD = spans_of([(7000, 1), (7000, 9999)]).to_crs(GRID.crs)


def test_only_new_fires_near_a_line_are_scored():
    days = pd.to_datetime(["2021-08-01", "2021-08-04", "2021-08-08", "2021-08-01"])
    fires = new_fires(
        pd.DataFrame({"date": days, "x_m": [6000, 8000, 8000, 40_000], "y_m": [500, 500, 5500, 500]})
    )
    assert fires.index.tolist() == [0, 3, 2]
    assert nearest_spans(fires, NORTHWARD, 3000).tolist() == [0, -1, 5]


def test_the_tally_counts_cost_and_catch():
    tally = Tally(np.array([1.0, 0.5, 2.0]), np.array([True, True, False]))
    tally.add_day({"rule": np.array([True, True, False])}, np.array([0, 1, 2]))
    tally.add_day({"rule": np.zeros(3, bool)}, np.array([0]))
    assert tally.table().iloc[0].tolist() == ["rule", 2, 365.25 / 2, 0.75, 0.5, 2, 2, 0.5]


def test_reasons_sum_related_features_and_survive_unknown_ones():
    shap = pd.DataFrame(
        [
            {
                "dc": 0.5,
                "rain_30d_mm": 0.5,
                "wind_max_ms": 0.7,
                "sheep_per_km2": 0.6,
                "slope_deg": 0.1,
                "fwi": -2,
            }
        ]
    )
    values = pd.DataFrame([{"days_since_rain": 41, "rain_30d_mm": 0.2, "sheep_per_km2": 12.5}])
    assert [phrases.reason(driver).text("en") for driver in main_drivers(shap, values)[0]] == [
        "Dry ground: 41 days since rain, 0 mm in 30 days (odds\xa0×2.7)",
        "Wind (odds\xa0×2.0)",
        "Sheep per km2 12.5 (odds\xa0×1.8)",
    ]
    densities = pd.DataFrame([{"fire_density_5km": 0.2, "detection_density": 8.0}])
    assert "8.0 times" in phrases.reason(main_drivers(densities / 10, densities)[0][0]).text("en")
    assert main_drivers(-shap.abs(), values) == [[]]


@pytest.mark.parametrize(
    ("probability", "words"),
    [(1 / 2449, "1 in 2,400"), (0.4, "1 in 2.5"), (0, "< 1 in 1M"), (np.nan, "Unknown")],
)
def test_chances_in_words(probability, words):
    assert phrases.chance(probability).text("en") == words


def test_the_catalogues_match_each_other_and_the_code():
    def fields(language):
        return {
            key: sorted((name, spec) for _, name, spec, _ in string.Formatter().parse(text) if name)
            for key, text in catalogue(language).items()
            if not key.startswith("label.")  # English takes the model's own words
        }

    assert fields("zh") == fields("en")
    english = catalogue("en")
    assert {f"why.{theme}" for theme in THEMES} | {f"cover.{cover}" for cover in COVERS} <= english.keys()
    for scale, levels in (("danger", DANGER), ("ignition", LINE), ("fire_weather", FIRE_WEATHER)):
        assert all(english[f"{scale}.{code}"] == level.name for code, level in levels.items())


@pytest.mark.parametrize(
    "levels", [DANGER, FIRE_WEATHER, LIFT, {code: LINE[code] for code in (HIGH, MODERATE, LOW)}]
)
def test_every_scale_can_be_read_by_lightness_alone(levels):
    luminance = [
        np.power(to_rgb(levels[code].colour), 2.2) @ [0.2126, 0.7152, 0.0722] for code in levels if code
    ]
    assert (np.diff(luminance) > 0.03).all()
