"""From spans to whole lines and districts."""

import numpy as np
import pandas as pd

from fire_ops.lines.risk import (
    LEARNED,
    PEAKS,
    SEVERITY,
    UNKNOWN_FROM_SHARE,
    WORST_FIRST,
    chance_per_km,
    fire_rate,
    worst_danger,
)
from fire_ops.schema.classes import HIGH, LINE, MODERATE, NOT_ASSESSED

KM_COLUMNS = {code: f"{level.name.lower().replace(' ', '_')}_km" for code, level in LINE.items()}
WATCHED = {"high": ("line_class", HIGH), "extreme": ("danger_class", 1)}
"""The two states of a span that a duty officer is told about."""


def in_state(spans: pd.DataFrame, state: str) -> np.ndarray:
    """Mark the spans that are in one of the `WATCHED` states."""
    column, code = WATCHED[state]
    return spans[column].to_numpy() == code


def assessed_m(spans: pd.DataFrame) -> np.ndarray:
    """Return each span's length, or 0 outside the region, where the danger is not unknown but not asked for."""
    return np.where(spans["line_class"] == NOT_ASSESSED, 0, spans["length_m"])


def span_chance_per_km(spans: pd.DataFrame) -> np.ndarray:
    """Return the chance of a new fire along one kilometre of each span's corridor."""
    return chance_per_km(spans["corridor_probability"].to_numpy(), spans["length_m"].to_numpy())


def weighted_risk(spans: pd.DataFrame) -> np.ndarray:
    """Return each span's learned risk times its consequence."""
    return (spans["line_risk_per_km"] * spans["consequence"]).to_numpy(np.float32)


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
    `riskiest_span`, `risk_rank` and `risk_partly_known` say the same of the learned risk times consequence.
    """
    line, _ = pd.factorize(spans["line_id"])
    per_km = span_chance_per_km(spans)
    score = spans["fwi"].to_numpy() if by_weather else per_km
    ranked = _ranked(spans, line, score)
    worst = ranked["span"].to_numpy()
    lengths, assessed_km = kilometres(spans), assessed_m(spans) / 1000
    rate = fire_rate(spans["corridor_probability"].to_numpy())
    sums = lengths.assign(rate=rate, assessed_km=assessed_km).groupby(line).sum()
    at_worst = spans.iloc[worst].set_axis(line[worst])
    named = at_worst[["span_id", "from_tower", "to_tower"]].where(ranked["peak"].notna(), axis=0)
    whole = ~ranked["partly_known"] & at_worst["corridor_probability"].notna()
    return (
        pd.DataFrame(at_worst[["line_id", "name", "voltage_kv"]])
        .assign(
            rank=ranked["rank"],
            worst_span=worst,
            worst_span_id=named["span_id"],
            worst_from_tower=named["from_tower"],
            worst_to_tower=named["to_tower"],
            danger_class=worst_danger(spans["danger_class"].to_numpy(), assessed_m(spans), line),
            line_class=_worst_class(spans["line_class"], line),
            peak_probability=at_worst["corridor_probability"].where(whole),
            probability_per_km=-np.expm1(-sums["rate"] / sums["assessed_km"]).where(whole),
            line_probability=-np.expm1(-sums["rate"]).where(whole),
        )
        .join([spans[list(PEAKS)].groupby(line).max(), sums[lengths.columns]])
        .assign(peak_per_km=per_km[worst], partly_known=ranked["partly_known"])
        .join(_starting_a_fire(spans, line))
    )


def _starting_a_fire(spans: pd.DataFrame, line: np.ndarray) -> pd.DataFrame:
    """The second ranking, by the learned risk times consequence, and the wind rule beside it."""
    ranked = _ranked(spans, line, weighted_risk(spans))
    at_worst = spans.iloc[ranked["span"]].set_axis(ranked.index)
    wind_rule, length_km = spans["wind_rule_class"], spans["length_m"] / 1000
    return pd.DataFrame(
        {
            "risk_rank": ranked["rank"],
            "weighted_risk": ranked["peak"],
            "risk_partly_known": ranked["partly_known"],
            "risk_order": np.arange(len(ranked)),
            "riskiest_span": ranked["span"],
            "riskiest_span_id": at_worst["span_id"].where(ranked["peak"].notna()),
            **at_worst[[*LEARNED, "consequence", "ignition_factor"]].where(ranked["peak"].notna(), axis=0),
            "corridor_circuits": spans["corridor_circuits"].groupby(line).max(),
            "wind_rule_class": _worst_class(wind_rule, line),
            **{
                f"wind_rule_{KM_COLUMNS[code]}": (length_km * (wind_rule == code)).groupby(line).sum()
                for code in (HIGH, MODERATE)
            },
        },
        ranked.index,
    )


def _ranked(spans: pd.DataFrame, line: np.ndarray, score: np.ndarray) -> pd.DataFrame:
    """Each line's `span` of the highest known score, that `peak`, its `rank` and `partly_known`, the worst first."""
    order = np.argsort(-score, kind="stable")
    worst = order[np.sort(np.unique(line[order], return_index=True)[1])]
    length_m = assessed_m(spans)
    gap_m, whole_m = (np.bincount(line, part)[line[worst]] for part in (length_m * np.isnan(score), length_m))
    rank = pd.Series(np.arange(len(worst)) + 1, line[worst], "Int64").where(
        gap_m < UNKNOWN_FROM_SHARE * whole_m
    )
    return pd.DataFrame({"span": worst, "peak": score[worst], "rank": rank, "partly_known": gap_m > 0})


def _worst_class(classes: pd.Series, line: np.ndarray) -> pd.Series:
    return pd.Series(SEVERITY[classes]).groupby(line).min().map(WORST_FIRST.item)
