"""Published days as one file."""

from datetime import date
from pathlib import Path

import click

from fire_ops.commands.operate import Day, region_in_use
from fire_ops.schema.days import between


@click.command()
@click.argument("what", type=click.Choice(["risk", "lightning", "features", "lines"]))
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--issued", type=Day(), help="Take the days from the outlook that was issued on this day.")
def export(what: str, first: date, last: date, file: Path, issued: date | None) -> None:
    """Write the published days FROM to TO to FILE, in the format of its extension.

    All come as .nc; risk and lightning also as .tif; lines also as .gpkg, .geojson, .csv and .xlsx.
    """
    from fire_ops.products import plan
    from fire_ops.products.catalog import Pipeline
    from fire_ops.reports import exports

    region = region_in_use()
    # An outlook reaches past the region's last day.
    days = between(first, last) if issued and first <= last else plan.days_of(region, first, last)
    exports.export(exports.outlook_of(region, issued) if issued else Pipeline(region), what, days, file)
    click.echo(f"Wrote {file}")
