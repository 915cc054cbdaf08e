"""Time each interface at the usual size and at ten times that. All of it takes about 20 minutes."""

import os
from contextlib import chdir
from datetime import date
from pathlib import Path

import click
import numpy as np
import pandas as pd
import spain
from interfaces import command_help, dagster_pages, night, pyfunc
from race import cost

from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops_tests.bulletin.cases import issue, opened
from fire_ops_tests.bulletin.test_spain import HEAT_WAVE, costs

YEAR = "2021-01-01", "2021-12-31"
ONE_DAY, WEEK, MONTH = ((HEAT_WAVE, HEAT_WAVE + (days - 1) * DAY) for days in (1, 7, 30))
FINE_CELL_M = 1570
EXPORTS = {
    "risk.nc": (ONE_DAY, YEAR),
    "risk.tif": (YEAR,),
    "lightning.tif": (YEAR,),
    "features.nc": (MONTH,),
    "lines.csv": (ONE_DAY, MONTH),
    "lines.gpkg": (WEEK,),
    "lines.geojson": (WEEK,),
    "lines.nc": (WEEK,),
    "lines.xlsx": (ONE_DAY,),
    "patrols.gpx": (ONE_DAY, MONTH),
}


def timed(*command: object) -> None:
    print(f"  {' '.join(map(str, command))}: {cost('-m', 'fire_ops', *command)}", flush=True)


def disk_use(home: Path) -> None:
    folders = sorted(home.glob("data/spain/*/2021"))
    sizes_mb = {f.parent.name: sum(path.stat().st_size for path in f.iterdir()) / 1e6 for f in folders}
    print(
        f"  2021 on disk: {sum(sizes_mb.values()):.0f} MB", {name: round(mb) for name, mb in sizes_mb.items()}
    )


def year_and_bulletin(home: Path) -> None:
    print(f"  {Pipeline(load_region()).grid.size:,} cells")
    timed("backfill", *YEAR)
    disk_use(home)
    timed("nightly", "--date", HEAT_WAVE)
    with opened(path := home / "data/spain/bulletin/latest.html") as page:
        print(
            f"  bulletin: {path.stat().st_size / 1e6:.1f} MB, open in {page.evaluate('performance.now()'):.0f} ms"
        )


def usual() -> None:
    with spain.fresh_copy() as home:
        year_and_bulletin(home)
        pyfunc()


def commands() -> None:
    """What a user asks of a published year, each on a small and a large input."""
    with spain.fresh_copy() as home, chdir(home.parent):
        spain.fire_ops("backfill", *YEAR)
        for file, periods in EXPORTS.items():
            for period in periods:
                timed("export", Path(file).stem, *period, file)
        for count in (10, 100_000):
            random_points(count).to_csv(points := f"{count}_points.csv", index=False)
            timed("at", points, "answers.csv")
        for period in (WEEK, YEAR):
            timed("plan", *period, "plan.xlsx")
            timed("verify", *period)
        timed("watch", "--at", HEAT_WAVE)
        timed("watch", "--at", WEEK[0], "--until", WEEK[1])
        timed("nightly", "--date", HEAT_WAVE)
        for call in (f"risk{YEAR}", f"lines('{HEAT_WAVE}')"):
            code = f"import fire_ops; fire_ops.open_region().{call}"
            print(f"  {code}: {cost('-c', code)}", flush=True)


def random_points(count: int) -> pd.DataFrame:
    """Return cells' centres at any hours of the year."""
    random, centres = np.random.default_rng(0), np.column_stack(Pipeline(load_region()).grid.centres_lon_lat)
    hours = pd.date_range(*YEAR, freq="h").strftime("%Y-%m-%dT%H:%MZ")
    places = pd.DataFrame(random.choice(centres, count).round(4), columns=["longitude", "latitude"])
    return places.assign(time=random.choice(hours, count))


def lines() -> None:
    with spain.fresh_copy() as home:
        spain.fire_ops("backfill", *YEAR)
        issue(region := load_region(), HEAT_WAVE, replay=True)  # so that imports are not timed
        print(
            pd.DataFrame({copies: costs(region, home / str(copies), copies) for copies in (1, 10)}).round(1)
        )


def cells() -> None:
    with spain.fresh_copy("mlflow", "champions") as home:
        spain.vary(home, "[grid]", f"[grid]\ncell_size_m = {FINE_CELL_M}")
        pipeline = Pipeline(load_region())
        for layer in (pipeline.region_grid, pipeline.static_layers, pipeline.line_spans):
            layer.update()
        for product in (pipeline.detections, pipeline.fire_events):
            product.update(between(date(2016, 1, 1), date.fromisoformat(spain.LAST_PREPARED_DAY)))
        for kind in ("occurrence", "lightning"):
            timed("train", kind, "--until", 2019, "--promote")
        year_and_bulletin(home)


def years() -> None:
    """All 17 years from an empty store, and then Dagster's pages with 20 years of partitions."""
    with spain.fresh_copy("data", "dagster", "cache") as home:
        timed("backfill", "2008-01-01", "2024-12-31")
        events_mb = sum(path.stat().st_size for path in (home / "dagster").rglob("*")) / 1e6
        print(f"  Dagster's records: {events_mb:.0f} MB")
        spain.vary(home, "first_day = 2008-01-01", "first_day = 2005-01-01")
        dagster_pages(spain.CACHE / "pages")


def records() -> None:
    """Spain has too few lightning fires, so fires of any cause stand in."""
    fires = pd.read_csv(spain.DATA / "spain/agency_fires_2013_2020.csv", sep=";", dtype=str)
    fires = fires[fires["fecha"] < "2020"].assign(causa=1)
    for count in (1_000, 10_000):
        with spain.fresh_copy("mlflow", "champions") as home:
            fires.sample(count, random_state=0).to_csv(path := home / "fires.csv", sep=";", index=False)
            spain.vary(home, "agency_fires_2013_2020.csv", path.as_posix())
            print(f"  {count:,} lightning records")
            timed("train", "lightning", "--until", 2019)


PARTS = {"help": command_help} | {
    part.__name__: part for part in (usual, commands, lines, cells, years, records, night)
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(PARTS)))
def main(names: tuple[str, ...]) -> None:
    for name in names or PARTS:
        print(f"{name} (load average {os.getloadavg()[0]:.1f})", flush=True)
        PARTS[name]()


if __name__ == "__main__":
    main()
