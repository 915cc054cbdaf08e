"""`fire-ops study lightning`."""

from pathlib import Path

import click

from fire_ops.errors import FireOpsError
from fire_ops.table_format import TableFormat

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Report folder.")
@click.option("--records", required=True, type=FILE, help="Lightning fires: date, longitude, latitude.")
@click.option("--stations", required=True, type=FILE, help="Stations: station, longitude, latitude.")
@click.option("--station-weather", required=True, type=FILE, help="Daily temperatures and rain by station.")
@click.option("--train-until", required=True, type=int, metavar="YEAR", help="The last training year.")
@click.option("--calibrate-until", required=True, type=int, metavar="YEAR", help="Later years are the test.")
@click.option("--sector", metavar="COLUMN", help="The records' administrative sector, if not named `sector`.")
@click.option(
    "--quick", is_flag=True, help="Small, briefly trained flows: for a first look, not for figures."
)
def lightning(
    out: Path,
    records: Path,
    stations: Path,
    station_weather: Path,
    train_until: int,
    calibrate_until: int,
    sector: str | None,
    quick: bool,
) -> None:
    """Compare the lightning paper's models and the default one on held-out years."""
    from fire_ops.lightning.recipes import QUICK, Settings
    from fire_ops.lightning.records import split_records
    from fire_ops.lightning.sites import SiteWeather
    from fire_ops.lightning.study import run_study
    from fire_ops.reports.lightning_study import write_report
    from fire_ops.sources.stations import read_lightning_records, read_station_weather, read_stations

    fires = read_lightning_records(records, TableFormat(columns={"sector": sector} if sector else {}))
    if "cause" in fires and fires["cause"].nunique() > 1:
        raise FireOpsError(f"{records}: has fires of several causes: keep only those caused by lightning")
    places = read_stations(stations)
    weather = SiteWeather.of_stations(places, read_station_weather(station_weather, places), train_until)
    split = split_records(fires, weather, train_until, calibrate_until)
    click.echo(write_report(run_study(split, weather, QUICK if quick else Settings()), out))
