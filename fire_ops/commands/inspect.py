"""The `inspect` command: show how an input file is read."""

import logging
from pathlib import Path
from typing import Any

import click

KINDS = ["fires", "firms", "lines", "vector", "weather", "raster"]


def _split_columns(_context: click.Context, _option: click.Option, pairs: tuple[str, ...]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs]
    if not all(role and name for role, _, name in parts):
        raise click.BadParameter("write ROLE=NAME, such as date=fecha")
    return {role.strip().lower(): name.strip() for role, _, name in parts}


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--kind", type=click.Choice(KINDS), help="What the file holds. By default its columns tell.")
@click.option(
    "--column",
    "columns",
    metavar="ROLE=NAME",
    multiple=True,
    callback=_split_columns,
    help="The column for a role: date, time, longitude, latitude, cause, id, line, tower or voltage.",
)
@click.option("--crs", metavar="CRS", help="The coordinate system, such as EPSG:25830, GCJ-02 or BD-09.")
@click.option("--encoding", metavar="NAME", help="If it is not UTF-8, UTF-16, GBK or Windows-1252.")
@click.option(
    "--date-order", type=click.Choice(["day-first", "month-first", "year-first"]), help="For 03/04/2020."
)
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, for 1,234.")
@click.option(
    "--unsigned",
    type=click.Choice(["west", "south"]),
    multiple=True,
    help="A hemisphere that the file writes without a minus sign.",
)
@click.option(
    "--layer", metavar="NAME", help="The sheet of a workbook, the table in a zip, or the vector layer."
)
@click.option(
    "--utc-offset",
    type=click.FloatRange(-12, 14),
    default=0.0,
    metavar="HOURS",
    help="The region's offset, for times that state their zone. The default is 0.",
)
@click.option(
    "--cause",
    "causes",
    metavar="TEXT",
    multiple=True,
    help="Keep the fires of this cause, as lightning.causes does, and count the others.",
)
def inspect(file: Path, kind: str | None, utc_offset: float, causes: tuple[str, ...], **options: Any) -> None:
    """Show how FILE is read: all its rows as CSV, with notes on standard error.

    FILE holds fire records, FIRMS detections, towers, lines or another vector layer. Weather files and
    rasters give a row for each variable or code.
    """
    from fire_ops.reports.spreadsheets import spreadsheet_safe_csv
    from fire_ops.schema.table_format import TableFormat
    from fire_ops.upkeep.inspection import describe

    # The readers say at this level which columns and layer they took.
    notes = logging.getLogger("fire_ops")
    notes.setLevel(logging.INFO)
    click.get_current_context().call_on_close(lambda: notes.setLevel(logging.NOTSET))
    summary, rows = describe(file, TableFormat(**options), kind, utc_offset, causes)
    click.echo(summary, err=True)
    # As bytes, so that the output is UTF-8 whatever the locale.
    click.echo(spreadsheet_safe_csv(rows).encode(), nl=False)
