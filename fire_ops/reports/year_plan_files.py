"""The year's plan as a workbook or a GeoPackage."""

import re
from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyogrio

from fire_ops.reports.export_assets import named_apart
from fire_ops.reports.export_tables import require_fit_in_sheet
from fire_ops.reports.spreadsheets import Sheet, workbook
from fire_ops.reports.year_plan import YearPlan

MEANINGS = {
    "fires_per_km_year": "expected fires of any cause in the corridor, per km of line",
    "ignitions_per_km_year": "expected fires that the line starts, per km",
    "weighted_risk_year": "ignitions times the chance of a large fire times consequence, per km: a ranking, no count",
    "fires_year, ignitions_year": "the same for the whole line or stretch, as far as it lies in the region",
    "patrol_days_year": "days on the patrol list, by the region's budget; for a line, with any span on it",
    "high_days_year, danger_i_days_year": "days in line class High, and in danger class I; for a line, anywhere",
    "observed_fires": "new fires near lines in the whole period, each counted for its nearest span",
    "unknown_days": "days of the period on which the span's risk was unknown",
    "unknown_km, outside_km": "the line's length that is known on too few days, and that lies outside the region",
    "work": "clear: chosen by fires_per_km_year. harden: chosen by weighted_risk_year",
    "place": "stretches whose middles lie within 10 km of the best of them share a number",
    "clear_rank, harden_rank": "the rank of the stretch that the span is in",
    "expected_share": "the part of the network's fires (clear) or weighted risk (harden) that lies there",
    "running_km, running_share": "of this stretch and all the better ones",
    "longitude, latitude": "the middle [WGS84 degrees]",
    "budget_km": "kilometres of patrol a day; empty for a threshold",
    "caught": "observed fires whose nearest span was on that day's list",
    "empty values": "unknown or not assessed, never zero",
}


def write_workbook(plan: YearPlan, path: Path, notes: Sequence[str]) -> None:
    """Write a sheet for each table."""
    require_fit_in_sheet(len(plan.spans))
    with workbook(path) as book:
        for name, table in _tables(plan, notes).items():
            Sheet(book, name.capitalize()).append(table.drop(columns="geometry", errors="ignore"))


def write_geopackage(plan: YearPlan, path: Path, notes: Sequence[str]) -> None:
    """Write a layer for each table. Stretches, lines and spans have shapes."""
    for name, table in _tables(plan, notes).items():
        pyogrio.write_dataframe(table, path, name, promote_to_multi=name != "spans")


def _tables(plan: YearPlan, notes: Sequence[str]) -> dict[str, pd.DataFrame | gpd.GeoDataFrame]:
    """The figures of part of a year are named `_season`, so that no reader takes them for a year's."""

    def named(text: str) -> str:
        return text if plan.is_whole_year else re.sub(r"_year\b", "_season", text)

    about = [("note", note) for note in notes] + [
        (named(item), named(text)) for item, text in MEANINGS.items()
    ]
    tables = {
        name: getattr(plan, name).rename(columns=named)
        for name in ("stretches", "lines", "budgets", "curves", "months", "years", "spans")
    }
    tables["spans"] = tables["spans"].join(named_apart(plan.pipeline.line_spans.assets, tables["spans"]))
    return {"about": pd.DataFrame(about, columns=["item", "meaning"])} | tables
