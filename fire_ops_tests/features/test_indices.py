from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fire_ops.features.daily import fire_weather
from fire_ops.features.indices import FWI_CODES, fwi_system, kbdi_mm


@pytest.fixture
def reference(real_data):
    return xr.load_dataset(real_data / "formats/fwi-reference/cffdrs_test_fwi.nc")


def as_weather(reference, names):
    values = reference.tas, reference.rh, reference.ws / 3.6, reference.pr
    return xr.Dataset(dict(zip(names, values, strict=True))).assign_coords(latitude=reference.lat.item())


EXTREMES = "temperature_max_c", "humidity_min_pct", "wind_mean_ms", "rain_mm"


def test_fwi_agrees_with_cffdrs_from_both_starting_states(reference):
    weather = as_weather(reference, EXTREMES)
    first, second = reference.isel(test=0), reference.isel(test=1)
    carried = {code: first[code].isel(time=-1, drop=True) for code in ("ffmc", "dmc", "dc")}
    for expected, start in ((first, None), (second, carried)):
        for code in FWI_CODES:
            np.testing.assert_allclose(fwi_system(weather, start)[code], expected[code], rtol=1e-4, atol=1e-4)


def test_noon_values_win_over_extremes_and_means(reference):
    noon = as_weather(reference, ["noon_temperature_c", "noon_humidity_pct", "noon_wind_ms", "noon_rain_mm"])
    other = as_weather(reference, EXTREMES) * 0.5
    weather = noon.merge(other).assign(humidity_mean_pct=noon.noon_humidity_pct + 25)
    np.testing.assert_allclose(fwi_system(weather).fwi, reference.fwi[0], rtol=1e-4, atol=1e-4)


def test_kbdi_follows_keetch_and_byrams_example(real_data):
    """The published table has the constant 8.30, which the text misprints as 0.83."""
    table = pd.read_csv(real_data / "formats/fwi-reference/kbdi_se38_figure1.csv")
    weather = xr.Dataset(
        {
            "rain_mm": ("time", table.precipitation_in * 25.4),
            "temperature_max_c": ("time", (table.maximum_temperature_f - 32) / 1.8),
        },
        {"time": pd.date_range("1968-06-01", periods=len(table))},
    )
    points = kbdi_mm(weather, xr.DataArray(50 * 25.4), start_mm=164 * 0.254) / 0.254
    assert np.abs(points.values - table.published_kbdi_hundredths_in).max() <= 4


def test_a_hole_is_unknown_and_does_not_reset_the_drought():
    days = pd.date_range("2021-05-01", "2021-08-31")
    dry = {
        "temperature_max_c": 30,
        "temperature_min_c": 15,
        "humidity_min_pct": 20,
        "wind_mean_ms": 3,
        "wind_max_ms": 5,
        "rain_mm": 0,
    }
    axes = {"time": days, "latitude": [40.0], "longitude": [0.0, 1.0]}
    weather = xr.Dataset(
        {name: (list(axes), np.full((len(days), 1, 2), value, "f4")) for name, value in dry.items()}, axes
    )
    weather.rain_mm.loc["2021-05-10"] = 12
    for name in dry:
        weather[name].loc["2021-08-01", 40, 1] = np.nan
    features = fire_weather(weather, [date(2021, 8, 1), date(2021, 8, 2)]).isel(latitude=0)
    assert features.isel(time=0, longitude=1).to_dataarray().isnull().all()
    np.testing.assert_array_equal(*features.isel(time=1).to_dataarray().transpose("longitude", ...))
    after = features.isel(time=1, longitude=0)
    assert (after.days_since_rain, after.rain_90d_mm, after.rain_30d_mm) == (84, 12, 0)
    assert after.vpd_max_hpa == pytest.approx(42.4 * 0.8, rel=0.01)  # tables give 42.4 hPa at 30 °C
