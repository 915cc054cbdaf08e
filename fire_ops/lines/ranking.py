"""From spans to whole lines and districts."""

import numpy as np
import pandas as pd

from fire_ops.lines.risk import (
    PEAKS,
    SEVERITY,
    UNKNOWN_FROM_SHARE,
    WORST_FIRST,
    chance_per_km,
    fire_rate,
    worst_danger,
)
from fire_ops.schema.classes import HIGH, LINE, NOT_ASSESSED

KM_COLUMNS = {code: f"{level.name.lower().replace(' ', '_')}_km" for code, level in LINE.items()}
WATCHED = {"high": ("line_class", HIGH), "extreme": ("danger_class", 1)}
"""The two states of a span that a duty officer is told about."""


def in_state(spans: pd.DataFrame, state: str) -> np.ndarray:
    column, code = WATCHED[state]
    return spans[column].to_numpy() == code


def assessed_m(spans: pd.DataFrame) -> np.ndarray:
    """Return each span's length, or 0 outside the region, where the danger is not unknown but not asked for."""
    return np.where(spans["line_class"] == NOT_ASSESSED, 0, spans["length_m"])


def span_chance_per_km(spans: pd.DataFrame) -> np.ndarray:
    return chance_per_km(spans["corridor_probability"].to_numpy(), spans["length_m"].to_numpy())


def kilometres(spans: pd.DataFrame) -> pd.DataFrame:
    """Return each span's length, in all and under the classes that it is in, ready for summing."""
    length_km = spans["length_m"] / 1000
    return pd.DataFrame(
        {
            "length_km": length_km,
            **{column: length_km * (spans["line_class"] == code) for code, column in KM_COLUMNS.items()},
            "danger_i_km": length_km * in_state(spans, "extreme"),
        }
    )


def rank_lines(spans: pd.DataFrame, by_weather: bool = False) -> pd.DataFrame:
    """Return a row for each line, in the order of the chance per km at its worst known span, or of the FWI there.

    `worst_span` is that span's position in `spans`, and the index is the line's number in order of appearance.
    Of a line that is `partly_known`, the peaks are only the least that they can be, and the other chances are
    missing. One that is unknown for a tenth of its length has no `rank`, since it could be anywhere above.
    """
    line, _ = pd.factorize(spans["line_id"])
    per_km = span_chance_per_km(spans)
    score = spans["fwi"].to_numpy() if by_weather else per_km
    order = np.argsort(-score, kind="stable")
    worst = order[np.sort(np.unique(line[order], return_index=True)[1])]
    lengths, assessed_km = kilometres(spans), assessed_m(spans) / 1000
    rate = fire_rate(spans["corridor_probability"].to_numpy())
    sums = lengths.assign(rate=rate, assessed_km=assessed_km, gap_km=assessed_km * np.isnan(score))
    sums = sums.groupby(line).sum()
    at_worst = spans.iloc[worst].set_axis(line[worst])
    named = at_worst[["span_id", "from_tower", "to_tower"]].where(
        pd.Series(np.isfinite(score[worst]), at_worst.index), axis=0
    )
    whole = (sums["gap_km"] == 0) & at_worst["corridor_probability"].notna()
    place = pd.Series(np.arange(len(worst)) + 1, at_worst.index, "Int64")
    return (
        pd.DataFrame(at_worst[["line_id", "name", "voltage_kv"]])
        .assign(
            rank=place.where(sums["gap_km"] < UNKNOWN_FROM_SHARE * sums["assessed_km"]),
            worst_span=worst,
            worst_span_id=named["span_id"],
            worst_from_tower=named["from_tower"],
            worst_to_tower=named["to_tower"],
            danger_class=worst_danger(spans["danger_class"].to_numpy(), assessed_m(spans), line),
            line_class=pd.Series(SEVERITY[spans["line_class"]]).groupby(line).min().map(WORST_FIRST.item),
            peak_probability=at_worst["corridor_probability"].where(whole),
            probability_per_km=-np.expm1(-sums["rate"] / sums["assessed_km"]).where(whole),
            line_probability=-np.expm1(-sums["rate"]).where(whole),
        )
        .join([spans[list(PEAKS)].groupby(line).max(), sums[lengths.columns]])
        .assign(peak_per_km=per_km[worst], partly_known=sums["gap_km"] > 0)
    )
