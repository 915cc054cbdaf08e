"""Ways in which weather comes out false. Each takes the weather and the slice of days to spoil, in place."""

import numpy as np

from fire_ops.features.plausibility import judge
from fire_ops.features.signs import HUMIDITIES, TEMPERATURES, WINDS, signs
from fire_ops.schema.variables import WEATHER

EVERY = tuple(WEATHER)


def changed(names, how):
    def spoil(weather, days):
        for name in set(names) & set(weather):
            weather[name].values[days] = how(weather[name].values[days])

    return spoil


def repeated(names, days_back=None, noise=0):
    """Freeze the day before, or replay an older stretch. The noise is a share of each map's spread."""

    def spoil(weather, days):
        rng = np.random.default_rng(days.start)
        source = np.arange(days.start, days.stop) - days_back if days_back else days.start - 1
        for name in sorted(set(names) & set(weather)):
            values = weather[name].values
            errors = rng.normal(0, noise * np.nanstd(values[source]), values[days].shape)
            values[days] = values[source] + errors

    return spoil


def filled(value):
    """Fill the western third."""
    return lambda values: np.where(
        np.arange(values.shape[2]) < values.shape[2] / 3, 0 * values + value, values
    )


def swapped(first, second):
    def spoil(weather, days):
        one, other = weather[first].values, weather[second].values
        one[days], other[days] = other[days].copy(), one[days].copy()

    return spoil


SPOILINGS = {
    "all frozen": repeated(EVERY),
    "all frozen, with noise": repeated(EVERY, noise=0.02),
    "all replayed": repeated(EVERY, 12),
    "all replayed, with noise": repeated(EVERY, 12, 0.02),
    "wind frozen": repeated(WINDS),
    "wind frozen, with noise": repeated(WINDS, noise=0.02),
    "humidity frozen": repeated(HUMIDITIES),
    "temperature frozen, with noise": repeated(TEMPERATURES, noise=0.02),
    "m/s labelled km/h": changed(WINDS, lambda values: values / 3.6),
    "m/s labelled knots": changed(WINDS, lambda values: values / 1.944),
    "km/h labelled m/s": changed(WINDS, lambda values: values * 3.6),
    "highest wind alone labelled knots": changed(["wind_max_ms"], lambda values: values / 1.944),
    "°C labelled °F": changed(TEMPERATURES, lambda values: (values - 32) / 1.8),
    "humidity as a fraction": changed(HUMIDITIES, lambda values: values / 100),
    "humidity doubled": changed(HUMIDITIES, lambda values: (2 * values).clip(max=100)),
    "lowest and mean humidity swapped": swapped("humidity_min_pct", "humidity_mean_pct"),
    "mm labelled inches": changed(["rain_mm"], lambda values: values * 25.4),
    "latitudes flipped": changed(EVERY, lambda values: values[:, ::-1]),
    "longitudes flipped": changed(EVERY, lambda values: values[:, :, ::-1]),
    "axes swapped": changed(EVERY, lambda values: values.swapaxes(1, 2).reshape(values.shape)),
    "a third of the wind zeroed": changed(WINDS, filled(0)),
    "a third of the rain filled": changed(["rain_mm"], filled(20)),
}


def biased(wind, warming_c, humidity_pct, rain):
    def spoil(weather, days):
        changed(WINDS, lambda values: values * wind)(weather, days)
        changed(TEMPERATURES, lambda values: values + warming_c)(weather, days)
        changed(HUMIDITIES, lambda values: (values + humidity_pct).clip(2, 100))(weather, days)
        changed(["rain_mm"], lambda values: values * rain)(weather, days)

    return spoil


BIASES = {
    "calm, cool and damp": biased(0.8, -3, 10, 1.5),
    "windy, warm and dry": biased(1.3, 3, -10, 0.5),
    "rounded to whole numbers": changed(EVERY, np.round),
}
"""What a true forecast may differ by."""


def detection(weather, climate, spoil, length=7):
    """Spoil a week of each month. Return the shares in doubt: of the weeks, their days, first days and other days."""
    spoilt, weeks = weather.copy(deep=True), [slice(start, start + length) for start in range(20, 350, 28)]
    for week in weeks:
        spoil(spoilt, week)
    doubted = np.isin(weather.indexes["time"].date, list(judge(signs(spoilt, climate["usual"]), climate)))
    inside = np.array([doubted[week] for week in weeks])
    others = (doubted.sum() - inside.sum()) / (doubted.size - inside.size)
    return inside.any(1).mean(), inside.mean(), inside[:, 0].mean(), others
