"""The fires on the bulletin's map, and the spans that its tables mark."""

from typing import Any

import numpy as np
import pandas as pd

from fire_ops.bulletin import fire_phrases
from fire_ops.bulletin.messages import translations
from fire_ops.bulletin.packing import pack, rings
from fire_ops.bulletin.situation import Situation
from fire_ops.bulletin.summary import SHOWN_FIRES
from fire_ops.spread.reach import REACHED_M

SIMPLIFY_M = 50


def fire_data(situation: Situation) -> dict[str, Any]:
    """Return the detections, the named incidents in the order of their numbers, and the threatened spans."""
    named, spans = situation.burning.incidents.query("is_named"), situation.burning.threatened_spans
    if situation.spans is None:
        spans = spans[:0]
    shown, percent = named.head(SHOWN_FIRES), 100 * spans["reach_chance"].astype(float)
    columns = {
        "span": spans["span"],
        "fire": pd.Index(named["incident"]).get_indexer(spans["incident"]) + 1,
        "severity": spans["severity"],
        "distance_hm": np.round(spans["distance_m"] / 100),
        "is_reached": spans["distance_m"] <= REACHED_M,
        "is_large": spans["is_large"],
        "reach_pct": percent.mask(percent < 1, 0).clip(upper=99).round().fillna(-1),
    }
    return {
        "fires": None if situation.fires is None else _detections(situation, situation.fires),
        "incidents": [
            {
                "name": translations(fire_phrases.incident_name(fire)),
                "at": at,
                "footprint": rings([fire["geometry"]], SIMPLIFY_M),
                "threatens": bool(fire["threatened_lines"]),
            }
            for (_, fire), at in zip(shown.iterrows(), _on_the_map(situation, shown), strict=True)
        ],
        "grades": fire_phrases.GRADES,
        "threatened": {name: pack(np.asarray(values, int)) for name, values in columns.items()},
    }


def _detections(situation: Situation, fires: pd.DataFrame) -> list[list[Any]]:
    seen = (
        fires["seen"]
        .dt.strftime("%Y-%m-%d %H:%M")
        .where(fires["has_time"], fires["seen"].dt.strftime("%Y-%m-%d"))
    )
    return [[*at, time] for at, time in zip(_on_the_map(situation, fires), seen, strict=True)]


def _on_the_map(situation: Situation, points: pd.DataFrame) -> list[list[int]]:
    x_m, y_m = situation.grid.project(points["longitude"].to_numpy(), points["latitude"].to_numpy())
    return np.column_stack([y_m, x_m]).round().astype(int).tolist()
