"""Writers of spans, a day at a time. Each takes the days, the path, and what the file should say of itself."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import pandas as pd
import shapely
import xlsxwriter

from fire_ops.errors import FireOpsError
from fire_ops.lines.ranking import rank_lines
from fire_ops.reports.export_assets import named_apart
from fire_ops.reports.spreadsheets import spreadsheet_safe_csv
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
        # Else 3.4 in 32 bits is written as 3.4000000953674316.
        shortest = {name: table[name].astype(str).astype(float) for name in table.select_dtypes("float32")}
        table = table.assign(**shortest, **self.stamp)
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
        assets = self.assets.iloc[lines["riskiest_span"]]
        return self.in_words(lines.drop(columns=["worst_span", "riskiest_span", "risk_order"]), assets)


def write_geopackage(days: Iterator[SpanDay], path: Path, about: Mapping[str, str]) -> None:
    """Write the layer `line_risk`, with `about` as its metadata."""
    for number, day in enumerate(days):
        metadata = None if number else dict(about)
        day.features.to_file(path, layer="line_risk", append=bool(number), metadata=metadata)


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
    # Excel reads UTF-8 only after a byte-order mark.
    """Write a row for each span and day, safe to open in a spreadsheet."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for number, day in enumerate(days):
            table = day.span_table.assign(chance_of=about["label"])
            file.write(spreadsheet_safe_csv(table, header=not number))


def write_workbook(days: Iterator[SpanDay], path: Path, about: Mapping[str, str]) -> None:
    """Write the sheets Lines, Spans and About."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with xlsxwriter.Workbook(path, options | {"tmpdir": path.parent}) as book:
        lines, spans, notes = (_Sheet(book, name) for name in ("Lines", "Spans", "About"))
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


class _Sheet:
    def __init__(self, book: xlsxwriter.Workbook, name: str) -> None:
        self.sheet, self.bold, self.rows = book.add_worksheet(name), book.add_format({"bold": True}), 0
        # The options leave array formulas, `{=...}`, alive.
        self.sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))

    def append(self, table: pd.DataFrame) -> None:
        if not self.rows:
            self.sheet.set_column(0, table.shape[1] - 1, 20)
            self.sheet.freeze_panes(1, 0)
            self._write([table.columns], self.bold)
        self._write(table.astype(object).where(table.notna(), None).itertuples(index=False))
        self.sheet.autofilter(0, 0, self.rows - 1, table.shape[1] - 1)

    def _write(self, rows: Iterable, style: object = None) -> None:
        for row in rows:
            self.sheet.write_row(self.rows, 0, row, style)
            self.rows += 1
