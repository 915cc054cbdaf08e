"""From spans to whole lines and districts."""

import numpy as np
import pandas as pd

from fire_ops.classes import HIGH, LINE, NOT_ASSESSED
from fire_ops.lines.risk import PEAKS, SEVERITY, WORST_FIRST, fire_rate, worst_danger

KM_COLUMNS = {code: f"{level.name.lower().replace(' ', '_')}_km" for code, level in LINE.items()}
WATCHED = {"high": ("line_class", HIGH), "extreme": ("danger_class", 1)}
"""The two states of a span that a duty officer is told about."""


def in_state(spans: pd.DataFrame, state: str) -> np.ndarray:
    column, code = WATCHED[state]
    return spans[column].to_numpy() == code


def assessed_m(spans: pd.DataFrame) -> np.ndarray:
    """Return each span's length, or 0 outside the region, where the danger is not unknown but not asked for."""
    return np.where(spans["line_class"] == NOT_ASSESSED, 0, spans["length_m"])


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


def rank_lines(spans: pd.DataFrame, by: str = "corridor_probability") -> pd.DataFrame:
    """Return a row for each line, ranked by its worst span. Lines without a value come last.

    `worst_span` is that span's position in `spans`, and the index is the line's number in order of appearance.
    """
    line, _ = pd.factorize(spans["line_id"])
    order = np.argsort(-spans[by].to_numpy(), kind="stable")
    worst = order[np.sort(np.unique(line[order], return_index=True)[1])]
    lengths = kilometres(spans)
    rate = pd.Series(fire_rate(spans["corridor_probability"].to_numpy()), spans.index)
    sums = lengths.assign(
        rate=rate,
        known_km=lengths["length_km"] * rate.notna(),
        gaps=rate.isna() & (spans["line_class"] != NOT_ASSESSED),
    )
    sums = sums.groupby(line).sum()
    known_rate = sums["rate"].where(sums["known_km"] > 0)
    at_worst = spans.iloc[worst].set_axis(line[worst])
    return (
        pd.DataFrame(at_worst[["line_id", "name", "voltage_kv"]])
        .assign(
            rank=np.arange(len(worst)) + 1,
            worst_span=worst,
            worst_span_id=at_worst["span_id"],
            worst_from_tower=at_worst["from_tower"],
            worst_to_tower=at_worst["to_tower"],
            danger_class=worst_danger(spans["danger_class"].to_numpy(), assessed_m(spans), line),
            line_class=pd.Series(SEVERITY[spans["line_class"]]).groupby(line).min().map(WORST_FIRST.item),
            peak_probability=at_worst["corridor_probability"],
            probability_per_km=-np.expm1(-known_rate / sums["known_km"]),
            # With a stretch unknown, a sum would understate the whole.
            line_probability=-np.expm1(-known_rate.where(sums["gaps"] == 0)),
        )
        .join([spans[list(PEAKS)].groupby(line).max(), sums[lengths.columns]])
    )
