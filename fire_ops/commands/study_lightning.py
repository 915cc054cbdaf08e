"""`fire-ops study lightning`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fire_ops.commands.operate import region_in_use
from fire_ops.errors import FireOpsError

if TYPE_CHECKING:
    from fire_ops.lightning.study import Study

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
WRITTEN = ("report.md", "metrics.csv", "figure_1.png", "figure_3.png", "figure_4.png")


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Report folder.")
@click.option("--records", type=FILE, help="Lightning fires: date, longitude, latitude.")
@click.option("--stations", type=FILE, help="Stations: station, longitude, latitude.")
@click.option("--station-weather", type=FILE, help="Daily temperatures and rain by station.")
@click.option("--train-until", type=int, metavar="YEAR", help="The last training year.")
@click.option("--calibrate-until", type=int, metavar="YEAR", help="Later years are the test.")
@click.option("--sector", metavar="COLUMN", help="The records' administrative sector, if not named `sector`.")
@click.option(
    "--quick", is_flag=True, help="Small, briefly trained flows: for a first look, not for figures."
)
def lightning(
    out: Path,
    records: Path | None,
    stations: Path | None,
    station_weather: Path | None,
    train_until: int | None,
    calibrate_until: int | None,
    sector: str | None,
    quick: bool,
) -> None:
    """Compare the lightning paper's models and the default one on held-out years.

    Without the station options it uses the region, and by default tests on the records' last year.
    """
    from fire_ops.reports.outputs import require_free

    region = None
    with suppress(FireOpsError):  # a study on stations needs none
        region = region_in_use()
    require_free([out / name for name in WRITTEN], region, filter(None, (records, stations, station_weather)))
    if records and stations and station_weather and train_until and calibrate_until:
        study = _on_stations(records, stations, station_weather, train_until, calibrate_until, sector, quick)
    elif stations or station_weather or sector:
        raise FireOpsError(
            "A study on stations needs --records, --stations, --station-weather, --train-until and "
            "--calibrate-until: give them all, or use the region without --sector and the station options."
        )
    else:
        study = _on_region(records, train_until, calibrate_until, quick)
    from fire_ops.reports.lightning_study import write_report

    click.echo(write_report(study, out))


def _on_region(
    records: Path | None, train_until: int | None, calibrate_until: int | None, quick: bool
) -> "Study":
    from fire_ops.config.lightning import LightningSettings
    from fire_ops.products.catalog import Pipeline
    from fire_ops.training.lightning import study

    region = region_in_use()
    if records:
        settings = region.lightning or LightningSettings(files=(records,))
        region = region.model_copy(update={"lightning": settings.model_copy(update={"files": (records,)})})
    return study(Pipeline(region), train_until, calibrate_until, quick)


def _on_stations(
    records: Path,
    stations: Path,
    station_weather: Path,
    train_until: int,
    calibrate_until: int,
    sector: str | None,
    quick: bool,
) -> "Study":
    from fire_ops.lightning.recipes import QUICK, Settings
    from fire_ops.lightning.records import split_records
    from fire_ops.lightning.sites import SiteWeather
    from fire_ops.lightning.study import run_study
    from fire_ops.readers.tables.stations import (
        lightning_only,
        read_lightning_records,
        read_station_weather,
        read_stations,
    )
    from fire_ops.schema.table_format import TableFormat

    fires = read_lightning_records(records, TableFormat(columns={"sector": sector} if sector else {}))
    fires, places = lightning_only(fires, (), records), read_stations(stations)
    weather = SiteWeather.of_stations(places, read_station_weather(station_weather, places), train_until)
    split = split_records(fires, weather, train_until, calibrate_until)
    return run_study(split, weather, QUICK if quick else Settings())
