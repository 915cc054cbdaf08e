"""Hold the built-in reach model against the growing outlines of large fires in one year.

python tools/check_outlines.py fire_outlines_2021_2025.geojson.gz 2021   # with fire_ops_tests/real/california.toml

Outlines have no power. So each km² that an outline gains becomes one detection of that pass, at each of `POWERS_MW`.
"""

import gzip
from datetime import date

import click
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from fire_ops.config import load_region
from fire_ops.features.grid import Grid
from fire_ops.line_fires.skill import ranks
from fire_ops.products.catalog import Pipeline
from fire_ops.products.reach import Reach
from fire_ops.schema.days import between
from fire_ops.spread.incidents import MODIS, MODIS_PIXEL_M, located
from fire_ops.spread.model import ReachModel
from fire_ops.spread.reach import REACHED_M, UNSTATED_MW
from fire_ops.spread.sampling import sample

POWERS_MW = (UNSTATED_MW, 4 * UNSTATED_MW)
BANDS_KM = (1, 2, 3, 5, 10, 20)


def as_detections(outlines: gpd.GeoDataFrame, grid: Grid) -> pd.DataFrame:
    """Return the points of a lattice that the outlines cover, each at the time of the first."""
    parts = []
    for time, outline in zip(outlines["time_utc"], outlines.geometry.to_crs(grid.crs), strict=True):
        west, south, east, north = np.array(outline.bounds) // MODIS_PIXEL_M
        x_m, y_m = np.mgrid[west : east + 1, south : north + 1].reshape(2, -1) * MODIS_PIXEL_M
        parts.append(
            pd.DataFrame({"time_utc": time, "x": x_m, "y": y_m})[shapely.contains_xy(outline, x_m, y_m)]
        )
    rows = pd.concat(parts).sort_values("time_utc").drop_duplicates(["x", "y"])
    places = gpd.points_from_xy(rows["x"], rows["y"], crs=grid.crs).to_crs(4326)
    return located(rows.assign(longitude=places.x, latitude=places.y, satellite=MODIS[0]), grid)


def unburnt(rows: pd.DataFrame, detections: pd.DataFrame) -> pd.DataFrame:
    """Leave out the ground that fire had already reached. The detections are in the order of time."""
    near = KDTree(detections[["x_m", "y_m"]]).query_ball_point(rows[["x_m", "y_m"]], REACHED_M)
    first = detections["time_utc"].reindex([min(each, default=-1) for each in near])
    return rows[~(first.to_numpy() <= rows["time_utc"])]


def summary(table: pd.DataFrame, ground: np.ndarray) -> dict[str, float]:
    """Tell how far from the fire some reached ground lies, and how much of it is in each band."""
    km = table["nearest_m"] / 1000
    middle, far = np.quantile(km, [0.5, 0.9], weights=ground, method="inverted_cdf")
    bands = pd.Series(ground, table.index).groupby(pd.cut(km, BANDS_KM)).sum()
    return {"median_km": middle, "nine_tenths_km": far, "rows": ground.sum(), **bands.rename(str).to_dict()}


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, dir_okay=False))
@click.argument("year", type=int)
def main(path: str, year: int) -> None:
    pipeline = Pipeline(load_region())
    with gzip.open(path) as file:
        outlines = gpd.read_file(file).query("kind == 'viirs'")
    outlines = outlines.assign(time_utc=pd.to_datetime(outlines["timestamp"])).query(
        "time_utc.dt.year == @year"
    )
    detections, days = as_detections(outlines, pipeline.grid), between(date(year, 1, 1), date(year, 12, 31))
    rows, found = unburnt(sample(detections, days, pipeline.region.utc_offset_hours), detections), {}
    for power_mw in POWERS_MW:
        table = Reach(pipeline).table(detections.assign(frp_mw=power_mw), rows).dropna()
        chance = ReachModel.built_in()(table)
        found["observed"] = summary(table, table["fire"].to_numpy(float))
        found[f"expected at {power_mw} MW"] = summary(table, chance * table["exposure"].to_numpy())
        click.echo(f"AUC at {power_mw} MW: {ranks(table, chance).mean():.3f}")
    click.echo(f"AUC of the distance: {ranks(table, -table['nearest_m'].to_numpy()).mean():.3f}")
    click.echo(f"{outlines['fire_id'].nunique()} fires\n{pd.DataFrame(found).T.round(1).to_string()}")


if __name__ == "__main__":
    main()
