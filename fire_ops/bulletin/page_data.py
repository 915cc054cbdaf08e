"""The numbers behind the bulletin's map and tables. Columns are packed, and the page unpacks a day when shown."""

import json
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from fire_ops.bulletin import phrases
from fire_ops.bulletin.messages import LANGUAGES, ShortDay, catalogue, translations
from fire_ops.bulletin.packing import pack, rings
from fire_ops.bulletin.page_fires import fire_data
from fire_ops.bulletin.patrols import DayPatrols
from fire_ops.bulletin.positions import IN_TOWN_KM
from fire_ops.bulletin.situation import DayRisk, Situation
from fire_ops.lines.drivers import Driver
from fire_ops.lines.ranking import KM_COLUMNS, assessed_m, kilometres, span_chance_per_km, weighted_risk
from fire_ops.lines.risk import PEAKS, WORST_FIRST, worst_danger
from fire_ops.lines.spans import TOWER_COLUMNS
from fire_ops.products.lightning import lift_class
from fire_ops.readers.lines.assets import cut
from fire_ops.schema.classes import LIFT, LINE, UNKNOWN
from fire_ops.store.geotiff import OUTSIDE

SPAN_COLUMNS = [
    *("line_class", "wind_rule_class", "danger_class", *PEAKS, "lift"),
    *("line_ignition_per_km", "large_fire_chance"),
]
LINE_COLUMNS = [
    *("worst_span", "partly_known", "peak_per_km", "probability_per_km", "line_probability"),
    *("danger_i_km", *KM_COLUMNS.values(), *PEAKS),
    *("riskiest_span", "weighted_risk", "risk_partly_known", "wind_rule_class"),
]
SCRIPT_SECTIONS = {
    *("ui", "format", "word", "status", "chance", "line", "span", "position", "direction", "page", "card"),
    *("danger", "fire_weather", "ignition", "wind_rule", "lift", "grade", "threat"),
}
"""Those of the catalogues that the page's script reads."""
SIMPLIFY_M = 25
LABELLED_TOWNS = 3000
ASSET_BYTES, ASSET_CHARACTERS = 1_000_000, 100
"""For all of the user's own columns, and for one value."""


def page_data(situation: Situation, patrols: list[DayPatrols]) -> dict[str, Any]:
    """Return all that the page's script reads, ready for JSON."""
    grid, (scale, levels) = situation.grid, situation.danger_scale
    rows, columns = grid.inside.shape
    south_m, east_m = grid.north_m - rows * grid.cell_size_m, grid.west_m + columns * grid.cell_size_m
    towns = situation.towns
    towns = towns[grid.cell_at(*towns.get_coordinates().to_numpy().T) >= 0].head(LABELLED_TOWNS)
    previous = [situation.yesterday, *situation.days]
    return {
        "catalogues": {language: _words(language) for language in LANGUAGES},
        "has_model": situation.today.has_model,
        "has_learned_risk": any(risk.has_learned_risk for risk in situation.days),
        "danger_scale": scale,
        "scales": {
            name: [[code, level.colour] for code, level in each.items()]
            for name, each in ((scale, levels), ("ignition", LINE), ("wind_rule", LINE), ("lift", LIFT))
        },
        "worst_first": WORST_FIRST.tolist(),
        "km_columns": KM_COLUMNS,
        "grid": {
            "rows": rows,
            "columns": columns,
            "bounds": [[south_m, grid.west_m], [grid.north_m, east_m]],
        },
        "outline": rings(situation.outline, grid.cell_size_m / 20),
        "borders": rings(situation.districts.geometry, grid.cell_size_m / 20),
        "towns": [[name, round(point.y), round(point.x)] for name, point in towns.itertuples(index=False)],
        "district_bounds": {
            name: [[south_m, west_m], [north_m, east_m]]
            for name, (west_m, south_m, east_m, north_m) in zip(
                situation.districts["name"],
                situation.districts.bounds.round().to_numpy().tolist(),
                strict=True,
            )
        },
        **fire_data(situation),
        "network": None if situation.spans is None else _network(situation.spans, situation.days),
        "assets": _assets(situation.assets),
        "days": [
            _day(situation, risk, before) | {"places": _places(patrols, risk)}
            for risk, before in zip(situation.days, previous, strict=False)
        ],
    }


def _words(language: str) -> dict[str, str]:
    return {key: text for key, text in catalogue(language).items() if key.split(".")[0] in SCRIPT_SECTIONS}


def _texts(values: pd.Series) -> list[str | None]:
    return [None if pd.isna(value) else value for value in values]


def _places(patrols: list[DayPatrols], risk: DayRisk) -> list[dict[str, Any]]:
    return [
        {"name": translations(place.where()), "spans": place.spans.tolist()}
        for each in patrols
        if each.day == risk.day
        for place in each.places
    ]


def _assets(assets: pd.DataFrame) -> dict[str, Any]:
    """Give each column's distinct texts, and each span's place among them, as far as there is room."""
    shown, left_out, room = [], [], ASSET_BYTES
    for header, column in assets.items():
        codes, texts = pd.factorize(column)
        name, *values = (cut(text, ASSET_CHARACTERS) for text in (header, *texts))
        packed = {"name": name, "texts": values, "codes": pack(codes)}
        if (size := len(json.dumps(packed))) <= room:
            shown.append(packed)
            room -= size
        else:
            left_out.append(name)
    return {"shown": shown, "left_out": left_out}


def _network(spans: gpd.GeoDataFrame, days: list[DayRisk]) -> dict[str, Any]:
    """A line's spans lie together, so `first_span` bounds each line, as `first_vertex` does each span."""
    shapes = shapely.simplify(spans.geometry.to_numpy(), SIMPLIFY_M, preserve_topology=False)
    x_m, y_m = shapely.get_coordinates(shapes).round().astype(int).T
    lines = spans.drop_duplicates("line_id")
    town, towns = pd.factorize(spans["nearest_town"])
    district, districts = pd.factorize(spans[["district", "town_district"]].to_numpy().ravel())
    direction, directions = pd.factorize(spans["town_direction"])
    tower, towers = pd.factorize(spans[TOWER_COLUMNS].to_numpy().ravel())
    columns = {
        "x": x_m,
        "y": y_m,
        "first_vertex": np.r_[0, shapely.get_num_coordinates(shapes).cumsum()],
        "first_span": np.r_[lines.index, len(spans)],
        "end_m": (spans["start_m"] + spans["length_m"]).round().astype(int),
        "longitude_e5": (spans["longitude"] * 1e5).round().astype(int),
        "latitude_e5": (spans["latitude"] * 1e5).round().astype(int),
        "from_tower": tower[::2],
        "to_tower": tower[1::2],
        "town": town,
        "town_km": spans["town_km"].where(spans["town_km"] >= IN_TOWN_KM, 0).round().astype(int),
        "town_direction": direction.astype(np.uint8),
        "district": district[::2],
        "town_district": district[1::2],
        **{name: spans[name] for name in ("consequence", "ignition_factor", "corridor_circuits")},
        "voltage_kv": lines["voltage_kv"],
    }
    for name in ("danger_class", "line_class"):  # lines by days, for the outlook strip
        columns[name] = np.column_stack([risk.lines[name].sort_index() for risk in days]).astype(np.uint8)
    return {
        "ids": _texts(lines["line_id"]),
        "names": _texts(lines["name"]),
        "towers": towers.tolist(),
        "towns": towns.tolist(),
        "districts": districts.tolist(),
        "directions": directions.tolist(),
        "columns": {name: pack(values) for name, values in columns.items()},
    }


def _day(situation: Situation, risk: DayRisk, before: DayRisk | None) -> dict[str, Any]:
    maps = {situation.danger_scale[0]: risk.cells["danger_class"], "ignition": risk.cells.get("line_class")}
    maps["wind_rule"] = risk.cells.get("wind_rule_class")
    if (lift := risk.cells.get("lift")) is not None:
        maps["lift"] = lift_class(lift)
    data = {
        "date": str(risk.day),
        "name": translations(risk.day),
        "short_name": translations(ShortDay(risk.day)),
        "status": risk.provenance["status"],
        "maps": {
            name: pack(situation.grid.paint(classes.astype(np.uint8), OUTSIDE))
            for name, classes in maps.items()
            if classes is not None
        },
        "districts": _districts(situation, risk),
    }
    if risk.spans is None:
        return data
    lines = risk.lines[LINE_COLUMNS].assign(
        order=np.arange(len(risk.lines)), rank=_ranks(risk), risk_rank=_ranks(risk, "risk_rank")
    )
    if before:
        then = before.lines
        lines = lines.assign(
            rank_before=_ranks(before), peak_before=then["peak_per_km"], partly_before=then["partly_known"]
        )
    return data | {
        "spans": {name: pack(risk.spans[name]) for name in SPAN_COLUMNS if name in risk.spans}
        | {"per_km": pack(span_chance_per_km(risk.spans)), "risk": pack(weighted_risk(risk.spans))},
        "lines": {name: pack(values) for name, values in lines.sort_index().items()},
        "reasons": _reasons(risk.drivers, "odds"),
        "risk_reasons": _reasons(risk.risk_drivers, "risk"),
        "models": {kind: translations(name) for kind, name in phrases.model_names(risk.provenance).items()},
        "size_from_ha": risk.provenance.get("size_from_ha"),
    }


def _reasons(by_span: dict[int, list[Driver]], of: str) -> dict[int, list[dict[str, str]]]:
    return {
        span: [translations(phrases.reason(driver, of)) for driver in drivers]
        for span, drivers in by_span.items()
    }


def _ranks(risk: DayRisk, column: str = "rank") -> pd.Series:
    """Return 0 for a line without a rank."""
    return risk.lines[column].fillna(0).astype(int)


def _districts(situation: Situation, risk: DayRisk) -> list[dict[str, Any]]:
    """Give each district's figures: first those with a threatened line, and then the worst."""
    if situation.districts.empty:
        return []
    names = situation.districts["name"].reindex(situation.cell_districts).to_numpy()
    classes = risk.cells["danger_class"]
    shares = {
        "class_1_share": classes == 1,
        "class_2_share": classes == 2,
        "unknown_share": classes == UNKNOWN,
    }
    table = pd.DataFrame(shares).groupby(names).mean()
    parts = pd.DataFrame({"name": names, "danger_class": classes, "size": 1.0})
    if risk.spans is not None and situation.spans is not None:
        lengths = kilometres(risk.spans).groupby(situation.spans["district"]).sum()
        table = table.join(lengths, how="outer").fillna(0)
        # A span at a border may run through a neighbour's worse cell. It has next to no area of its own.
        on_lines = risk.spans[["danger_class"]].assign(name=situation.spans["district"], size=1e-9)
        parts = pd.concat([parts, on_lines[assessed_m(risk.spans) > 0]])
    threatened = situation.burning.threatened_spans
    table["threatened_km"] = threatened.groupby("district")["length_m"].sum() / 1000
    table["danger_class"] = worst_danger(
        *(parts[name].to_numpy() for name in ("danger_class", "size", "name"))
    )
    table = table.fillna({"threatened_km": 0, "danger_class": UNKNOWN}).sort_values(
        ["threatened_km", "class_1_share", "class_2_share", "danger_class"],
        ascending=[False, False, False, True],
    )
    return table.astype(float).round(4).reset_index(names="name").to_dict("records")
