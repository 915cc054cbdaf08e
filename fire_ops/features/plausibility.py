"""Named tests of whether weather that is possible can also be believed.

Each test compares a day's signs with those of the region's reference days, and looks at no later day.
"""

from collections.abc import Callable, Collection, Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.features.levels import anomalies, middle_and_spread, shifted_by
from fire_ops.features.signs import CORE, DISTINCT, HUMIDITIES, ORDERED, RAINS, TEMPERATURES, WET_MM, WINDS
from fire_ops.schema.variables import IN_WORDS, WEATHER

LEAST_REFERENCE_DAYS = 14
DAYS_THAT_SHOW_A_UNIT = 3
KNOTS, KM_H = np.log(1.944), np.log(3.6)


class Doubt(NamedTuple):
    """Why a day's weather is suspect, and whether it is disbelieved."""

    reason: str
    """One sentence that names the variable and the likely cause."""
    unknown: bool
    """False if the day errs toward danger, and so keeps its class."""


class Case(NamedTuple):
    """The signs of consecutive days, and those of the reference days."""

    signs: xr.Dataset
    reference: xr.Dataset

    @property
    def points(self) -> int:
        return max(int(np.isfinite(self.reference["usual"].values[0]).sum()), 1)

    @property
    def has_a_year(self) -> bool:
        return self.reference.sizes["time"] >= 365

    def series(self, sign: str, names: tuple[str, ...]) -> Iterator[tuple[str, pd.Series, pd.Series]]:
        """Yield those variables that there are, with a sign of theirs on the days and on the reference days."""
        own, reference = (pd.DataFrame(each[sign].to_pandas()) for each in (self.signs, self.reference))
        return ((name, own[name], reference[name].dropna()) for name in names if name in own)


Flags = Iterator[tuple[np.ndarray | pd.Series, Doubt]]
"""The days that fail a test, as a mask, and what that means."""


def judge(signs: xr.Dataset, reference: xr.Dataset, one_file: Collection[date] = ()) -> dict[date, Doubt]:
    """Return the doubts about consecutive days, from their signs and those of the region's reference days.

    The days of `one_file`, such as a forecast, share their units: if a few show a wrong one, all have it.
    """
    case, days, flags = Case(signs, reference), signs.indexes["time"].date, []
    together = pd.Index(days).isin(one_file)
    for test in TESTS:
        for mask, doubt in test(case):
            failed = np.asarray(mask)
            spreads = test is wrong_units and failed[together].sum() >= DAYS_THAT_SHOW_A_UNIT
            flags.append((failed | (together & spreads), doubt))
    doubts: dict[date, Doubt] = {}
    for failed, doubt in sorted(flags, key=lambda flag: not flag[1].unknown):
        doubts = dict.fromkeys(days[failed], doubt) | doubts
    return dict(sorted(doubts.items()))


def blanks(case: Case) -> Flags:
    """A variable that every map needs has no value left."""
    required = tuple(name for name, variable in WEATHER.items() if variable.required)
    for name, known, _ in case.series("known", required):
        reason = (
            f"The {IN_WORDS[name]} is impossible everywhere: it is probably a fill value, or in a wrong unit."
        )
        yield known == 0, Doubt(reason, unknown=True)


CONTRADICTED_SHARE = 0.1


def contradictions(case: Case) -> Flags:
    """A minimum lies above its mean, or the like, in a tenth of the region."""
    for (low, high, _), share in zip(ORDERED, case.signs["contradicted"].values.T, strict=True):
        reason = (
            f"The {IN_WORDS[low]} is above the {IN_WORDS[high]}: they may be swapped, or in different units."
        )
        yield share > CONTRADICTED_SHARE, Doubt(reason, unknown=high != "gust_max_ms")


COPIED_SHARE = 0.9


def copies(case: Case) -> Flags:
    """A minimum equals its mean, or the like, all over the region.

    Either may be the copy. The day errs toward danger only if it is as dry or hot as usual, and as the last sound day.
    """
    shares, usual_shares = (each["copied"].to_pandas() for each in (case.signs, case.reference))
    for number, (name, other) in enumerate(DISTINCT):
        copied = shares[number] > COPIED_SHARE
        if not copied.any() or (usual_shares[number] > COPIED_SHARE).mean() > 0.5:
            continue  # the models have learned from a source that always gives one for both
        units = next(units for units in UNITS if name in units.names)
        reason = (
            f"The {IN_WORDS[name]} equals the {IN_WORDS[other]} everywhere: one was probably given for both."
        )
        for _, own, reference in case.series("level", (name,)):
            is_severe = units.danger * (own - own.mask(copied).ffill()) >= 0
            if len(reference) >= LEAST_REFERENCE_DAYS:
                is_severe &= units.danger * anomalies(own, reference, units.least_spread)[0] >= 0
            yield copied & ~is_severe, Doubt(reason, unknown=name in CORE)
            yield copied & is_severe, Doubt(reason, unknown=False)


MAPPED = tuple(name for name in WEATHER if name != "net_solar_j_m2")
"""Under a clear sky, sunshine is the same everywhere and every year."""
RARITY = 6
"""In standard deviations of the logarithm."""
LEAST_TIMES_CLOSER = 4.5
COPY = 1e-4
LARGEST_SPREAD_OF_VARIED_MAPS = 0.6
"""Maps that only rise and fall as a whole, as in a tiny region, meet an earlier one by chance."""
STALL_DAYS = 3


def repeats(case: Case) -> Flags:
    """A day is far more like an earlier one than real days ever are."""
    cause = "the source has probably stalled, or sent old data again"
    own, reference = (each["joint_novelty"].to_series() for each in (case.signs, case.reference))
    yield own < _far_below(reference), Doubt(f"The weather repeats an earlier day's: {cause}.", unknown=True)
    tables = (case.series(sign, MAPPED) for sign in ("novelty", "change", "still"))
    for (name, novelty, usual_novelty), (_, change, usual_change), (_, still, usual_still) in zip(
        *tables, strict=True
    ):
        if not WEATHER[name].required and usual_change.median() < COPY:
            continue  # such as a pressure that only follows the height
        repeated = (change < _far_below(usual_change)) | (
            still > _far_above(usual_still, 0.25 + case.points**-0.5)
        )
        if is_varied := _log_middle_and_spread(usual_novelty)[1] < LARGEST_SPREAD_OF_VARIED_MAPS:
            repeated |= novelty < _far_below(usual_novelty)
        if not (is_varied and name in (*WINDS, *RAINS)):
            # Heat and humidity last, so one day that is carried over is as good as a forecast.
            repeated &= repeated.shift(fill_value=False)
        spell, usual_spell = (each.rolling(STALL_DAYS).max() for each in (change, usual_change))
        repeated |= is_varied & (spell < _far_below(usual_spell))
        yield repeated, Doubt(f"The {IN_WORDS[name]} repeats an earlier day's: {cause}.", unknown=True)


def _log_middle_and_spread(distances: pd.Series) -> tuple[float, float]:
    if len(real := distances[distances > COPY].to_numpy()) < LEAST_REFERENCE_DAYS:
        return -np.inf, np.inf
    middle, spread = middle_and_spread(np.log(real))
    return float(middle), float(spread) * (1 + 10 / len(real))  # few days understate it


def _far_below(distances: pd.Series) -> float:
    """Return a difference between days that real weather does not come near. A plain copy is always below it."""
    middle, spread = _log_middle_and_spread(distances)
    return max(np.exp(middle - max(RARITY * spread, np.log(LEAST_TIMES_CLOSER))), COPY)


def _far_above(shares: pd.Series, margin: float) -> float:
    """Rounded values tie by chance, as often as the reference days show, and more on a small grid."""
    return margin + 3 * max(shares.quantile(0.9), 0)


def fills(case: Case) -> Flags:
    """One value covers a part of the region."""
    for name, own, reference in case.series("flat", MAPPED):
        if name not in ("humidity_mean_pct", "wind_from_deg"):
            reason = f"The {IN_WORDS[name]} has one value over part of the region: a gap was probably filled."
            yield own > _far_above(reference, 0.05 + 3.5 / case.points), Doubt(reason, unknown=True)


def misplaced_maps(case: Case) -> Flags:
    """A map that always follows the terrain does not, or would if it were turned."""
    turned = case.signs["turned"].to_pandas()
    # The usual map of a few weeks' wind is mostly those weeks' weather.
    names = (*TEMPERATURES, "pressure_pa", *(WINDS if case.has_a_year else ()))
    for name, own, reference in case.series("terrain", names):
        fits_turned = (turned[name] > 0.85) & (own < 0.6)
        is_lost = (own < 0.15) & (reference.quantile(0.05) > 0.8)
        reason = f"The map of the {IN_WORDS[name]} does not fit the terrain: its axes are probably flipped or swapped."
        yield (fits_turned & (reference.quantile(0.25) > 0.9)) | is_lost, Doubt(reason, unknown=True)


class Units(NamedTuple):
    """The shifts in level that wrong units would cause in some variables."""

    names: tuple[str, ...]
    least_spread: float
    shifts: list[tuple[float, float]]
    """What wrong units add to the level, each with the cost of jumping to it."""
    danger: int
    """The sign of the shifts that err toward danger."""
    example: str


UNITS = [
    Units(WINDS, 0.15, [(-KM_H, 7), (-KNOTS, 9), (KNOTS, 16), (KM_H, 11)], 1, "km/h or knots for m/s"),
    Units(TEMPERATURES, 2.5, [(-20, 16), (25, 20)], 1, "°F for °C"),
    Units(HUMIDITIES, 0.25, [(-np.log(100), 25), (np.log(100), 25)], -1, "fractions for per cent"),
    Units(("net_solar_j_m2",), 0.4, [(-7, 25)], 1, "watts for joules"),
]
RATIO_SHIFTS = [(sign * size, 22) for sign in (-1, 1) for size in (KNOTS, KM_H)]


def wrong_units(case: Case) -> Flags:
    """A variable has jumped by as much as a wrong unit would make it, from its normal or from its like."""
    too_high = {}
    for units in UNITS:
        for name, own, reference in case.series("level", units.names):
            if len(reference) >= LEAST_REFERENCE_DAYS:
                shift = shifted_by(*anomalies(own, reference, units.least_spread), units.shifts)
                too_high[name] = shift > 0
                for sign in (-1, 1):
                    yield sign * shift > 0, wrong_unit(name, sign, "for the season")
    (peak, own_peak, usual_peak), *others = case.series("level", WINDS)
    for name, own, reference in others:
        if {name, peak} <= too_high.keys():
            shift = shifted_by(*anomalies(own - own_peak, reference - usual_peak, 0.1), RATIO_SHIFTS)
            reason = f"The {IN_WORDS[name]} does not match the {IN_WORDS[peak]}: one may be in a wrong unit."
            explained = np.where(shift > 0, too_high[name], too_high[peak])
            yield (shift != 0) & ~explained, Doubt(reason, unknown=True)


def wrong_unit(name: str, sign: int, compared: str) -> Doubt:
    """Word the doubt about a variable that is too low (-1) or too high (1)."""
    units = next(units for units in UNITS if name in units.names)
    return Doubt(
        f"The {IN_WORDS[name]} is far too {'high' if sign > 0 else 'low'} {compared}: "
        f"its unit is probably wrong, such as {units.example}.",
        unknown=sign != units.danger,
    )


RAIN_FACTOR, RAIN_MEMORY_DAYS, DROUGHT_DAYS = 3, 7, 30


def wrong_rain(case: Case) -> Flags:
    """Far more rain falls than ever did in air as dry, or next to none for a month of the wet season."""
    ((_, humidity, usual_humidity),) = case.series("level", ("humidity_min_pct",))
    for name, own, reference in case.series("level", RAINS if case.has_a_year else ()):
        if reference.empty:
            continue
        usual = pd.DataFrame({"humidity": usual_humidity, "rain": reference}).dropna().sort_values("humidity")
        heaviest_mm = np.interp(humidity + 0.3, usual["humidity"], usual["rain"].cummax())
        reason = f"The {IN_WORDS[name]} is far heavier than ever in air so dry: its unit is probably wrong."
        excess = own / (heaviest_mm + 2 * WET_MM)
        worst_lately = excess.rolling(RAIN_MEMORY_DAYS, min_periods=1).max()
        yield (worst_lately > RAIN_FACTOR) & (excess > 1 / RAIN_FACTOR), Doubt(reason, unknown=True)
        months = reference.rolling(DROUGHT_DAYS).mean().dropna()
        by_month = months.groupby(months.index.month).min().reindex(range(1, 13)).to_numpy()
        least_mm = np.min([np.roll(by_month, step) for step in (-1, 0, 1)], 0)[own.index.month - 1]
        reason = f"The {IN_WORDS[name]} has been next to nothing for a month of the wet season: its unit may be wrong."
        yield (
            (own.rolling(DROUGHT_DAYS).mean() < least_mm / 50) & (least_mm > 0.3),
            Doubt(reason, unknown=False),
        )


TESTS: list[Callable[[Case], Flags]] = [
    blanks,
    misplaced_maps,
    fills,
    copies,
    repeats,
    wrong_units,
    contradictions,
    wrong_rain,
]
"""The first that a day fails gives the reason."""
