"""Writers of spans, a day at a time. Each takes the days, the path, and what the file should say of itself."""

import json
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from fire_ops.errors import FireOpsError
from fire_ops.lines.ranking import rank_lines
from fire_ops.reports.export_assets import named_apart
from fire_ops.reports.spreadsheets import Sheet, spreadsheet_safe_csv, workbook
from fire_ops.schema.classes import DANGER, LINE, NOT_ASSESSED

SHEET_ROWS = 1_048_576


class SpanDay(NamedTuple):
    """One day of an export of lines."""

    day: date
    spans: gpd.GeoDataFrame
    stamp: Mapping[str, str | int]
    """Provenance that every row repeats."""
    assets: pd.DataFrame
    """The user's own columns, by span."""

    def in_words(self, table: pd.DataFrame, assets: pd.DataFrame) -> pd.DataFrame:
        """Name the classes, and add the day, its stamp and each row's assets."""
        outside = table["line_class"] == NOT_ASSESSED
        line_class, wind_rule_class, danger_class = (
            table[column].map({code: level.name for code, level in levels.items()})
            for column, levels in (("line_class", LINE), ("wind_rule_class", LINE), ("danger_class", DANGER))
        )
        table = table.assign(
            line_class=line_class,
            wind_rule_class=wind_rule_class,
            danger_class=danger_class.mask(outside, line_class),
        )
        table.insert(0, "date", str(self.day))
        table = in_shortest_digits(table).assign(**self.stamp)
        return table.join(named_apart(assets, [*table, "chance_of"]).set_axis(table.index))

    @property
    def features(self) -> gpd.GeoDataFrame:
        return self.in_words(self.spans, self.assets)

    @property
    def span_table(self) -> pd.DataFrame:
        return self.features.drop(columns="geometry")

    @property
    def line_table(self) -> pd.DataFrame:
        lines = rank_lines(self.spans)
        lines = lines.join(_threats_by_line(self.spans), on="line_id")
        assets = self.assets.iloc[lines["riskiest_span"]]
        return self.in_words(lines.drop(columns=["worst_span", "riskiest_span", "risk_order"]), assets)


def _threats_by_line(spans: pd.DataFrame) -> pd.DataFrame:
    """Return each line's threatened length, its highest chance and its nearest fire."""
    nearest_first = spans.assign(threatened_km=spans["length_m"] / 1000 * spans["threatened"].astype(float))
    lines = nearest_first.sort_values("fire_distance_m").groupby("line_id")
    return lines.agg(
        {"threatened": "max", "incident_id": "first", "reach_chance": "max", "fire_distance_m": "min"}
    ).join(lines["threatened_km"].sum(min_count=1))


def in_shortest_digits(table: pd.DataFrame) -> pd.DataFrame:
    """Widen the numbers of 32 bits so that 3.4 is not written as 3.4000000953674316."""
    digits = {
        name: pa.array(table[name].to_numpy()).cast("string") for name in table.select_dtypes("float32")
    }
    return table.assign(**{name: np.array(text.cast("float64")) for name, text in digits.items()})


def write_geopackage(days: Iterator[SpanDay], path: Path, about: Mapping[str, str]) -> None:
    """Write the layer `line_risk`, with `about` as its metadata."""
    for number, day in enumerate(days):
        metadata = None if number else dict(about)
        day.features.to_file(path, layer="line_risk", append=bool(number), metadata=metadata, use_arrow=True)


def write_geojson(days: Iterator[SpanDay], path: Path, about: Mapping[str, str]) -> None:
    """GDAL would hold all earlier days in memory to append one."""
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"type": "FeatureCollection", "metadata": {json.dumps(about)}, "features": [')
        separator = "\n"
        for day in days:
            rows = day.span_table.to_json(orient="records", lines=True, double_precision=15).splitlines()
            for row, shape in zip(rows, shapely.to_geojson(day.spans.geometry.to_numpy()), strict=True):
                file.write(f'{separator}{{"type": "Feature", "properties": {row}, "geometry": {shape}}}')
                separator = ",\n"
        file.write("\n]}\n")


def write_csv(days: Iterator[SpanDay], path: Path, about: Mapping[str, str]) -> None:
    """Write a row for each span and day, safe to open in a spreadsheet."""
    # Excel reads UTF-8 only after a byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for number, day in enumerate(days):
            table = day.span_table.assign(chance_of=about["label"])
            file.write(spreadsheet_safe_csv(table, header=not number))


def write_workbook(days: Iterator[SpanDay], path: Path, about: Mapping[str, str]) -> None:
    """Write the sheets Lines, Spans and About."""
    with workbook(path) as book:
        lines, spans, notes = (Sheet(book, name) for name in ("Lines", "Spans", "About"))
        notes.append(pd.DataFrame(about.items(), columns=["item", "meaning"]))
        for day in days:
            lines.append(day.line_table)
            spans.append(day.span_table)


def require_fit_in_sheet(rows: int) -> None:
    """Refuse more rows than Excel can hold."""
    if rows >= SHEET_ROWS:
        raise FireOpsError(
            f"A sheet holds {SHEET_ROWS - 1:,} rows, not {rows:,}: export fewer days, or as .csv or .gpkg."
        )
