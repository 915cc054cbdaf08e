"""Published days as one file."""

from datetime import date
from pathlib import Path

import click

from fire_ops.commands.operate import Day, region_in_use


@click.command()
@click.argument("what", type=click.Choice(["risk", "lightning", "features", "lines", "patrols"]))
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--issued", type=Day(), help="Give the figures of this day's bulletin, and its fires.")
def export(what: str, first: date, last: date, file: Path, issued: date | None) -> None:
    """Write the published days FROM to TO to FILE, in the format of its extension.

    Risk and lightning come as .nc and .tif, and features as .nc. Lines come as .gpkg, .geojson, .csv, .xlsx and .nc,
    and patrols as .gpx, .kml, .gpkg, .geojson and .csv.
    """
    from fire_ops.bulletin.patrol_exports import PATROL_WRITERS
    from fire_ops.reports import exports
    from fire_ops.reports.outputs import new_file, writer_for

    region = region_in_use()
    write = writer_for(file, (exports.EXPORTS | {"patrols": PATROL_WRITERS})[what], f"export {what}")
    source, days = exports.chosen(region, first, last, issued)
    with new_file(file, region) as draft:
        write(source, days, draft)
    click.echo(exports.weather_note(source, days), err=True)
    click.echo(f"Wrote {file}")
