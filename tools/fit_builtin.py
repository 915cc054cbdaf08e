"""Fit the built-in models of `fire_ops.line_fires`: ignitions on California to 2019, sizes on Spain to 2017.

python tools/fit_builtin.py ignition   # FIRE_OPS_CONFIG and FIRE_OPS_HOME: California, backfilled 2016-19
python tools/fit_builtin.py size       # Spain, backfilled 2013-17
"""

import os
from datetime import date
from pathlib import Path

import click
import pandas as pd

from fire_ops.config import load_region
from fire_ops.features.grid import Grid
from fire_ops.line_fires import ignition, size
from fire_ops.line_fires.model import BUILT_IN, IgnitionModel, LineFireModel, SizeModel
from fire_ops.line_fires.network import Network
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between

DATA = Path(os.environ.get("FIRE_OPS_TEST_DATA", "../shared/data"))
DISTRIBUTION_BELOW_V = 60_000
CALIFORNIA_DAYS = between(date(2016, 1, 1), date(2019, 12, 31))
"""The two years before are the weather's spin-up."""


def projected(table: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    x_m, y_m = grid.project(table["longitude"], table["latitude"])
    return table.assign(x_m=x_m, y_m=y_m, cell=grid.cell_at(x_m, y_m))


def pge(grid: Grid) -> tuple[Network, pd.DataFrame]:
    """Return PG&E's distribution network, and the ignitions on it."""
    names = {"circuit_name": "circuit", "overhead_km": "km", "psps_hours": "hours"}
    folder = DATA / "california"
    places = pd.read_csv(folder / "pge_circuit_cells.csv.gz").rename(columns=names)
    shutoffs = pd.read_csv(folder / "pge_shutoffs.csv.gz", parse_dates=["date"]).rename(columns=names)
    records = pd.read_csv(folder / "utility_ignitions_2014_2021.csv", parse_dates=["date"])
    records = records[(records["utility"] == "PG&E") & (records["voltage_v"] < DISTRIBUTION_BELOW_V)]
    network = Network(grid, projected(places, grid), shutoffs)
    return network, network.locate(projected(records, grid))


def spanish_fires(grid: Grid) -> pd.DataFrame:
    names = {"fecha": "date", "superficie": "area_ha", "lng": "longitude", "lat": "latitude"}
    fires = pd.read_csv(DATA / "spain" / "agency_fires_2013_2020.csv", sep=";", parse_dates=["fecha"])
    fires = projected(fires.rename(columns=names), grid)
    return fires.loc[(fires["date"].dt.year <= 2017) & (fires["cell"] >= 0), ["date", "cell", "area_ha"]]


def fit_ignition(pipeline: Pipeline) -> LineFireModel:
    network, records = pge(pipeline.grid)
    table = pipeline.feature_grid.at_rows(network.sample(records, CALIFORNIA_DAYS))
    describes = "PG&E's overhead lines below 60 kV, 2016 to 2019"
    return IgnitionModel.fitted(table.dropna(subset=ignition.PORTABLE.features), ignition.PORTABLE, describes)


def fit_size(pipeline: Pipeline) -> LineFireModel:
    table = size.labelled(pipeline.feature_grid.at_rows(spanish_fires(pipeline.grid)), least_area_ha=1)
    describes = "Spain's fires of 1 ha or more, 2013 to 2017"
    return SizeModel.fitted(table.dropna(subset=size.PORTABLE.features), size.PORTABLE, describes)


@click.command(help=__doc__)
@click.argument("which", type=click.Choice(["ignition", "size"]))
def main(which: str) -> None:
    model = (fit_ignition if which == "ignition" else fit_size)(Pipeline(load_region()))
    folder = BUILT_IN / model.quantity
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder)


if __name__ == "__main__":
    main()
