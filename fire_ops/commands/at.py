"""The `at` command: the risks at given places and times."""

from pathlib import Path
from typing import Any

import click

from fire_ops.commands.inspect import inspect
from fire_ops.commands.operate import region_in_use

READER_OPTIONS = ("columns", "crs", "encoding", "date_order", "decimal", "unsigned", "layer")


@click.command(params=[option for option in inspect.params if option.name in READER_OPTIONS])
@click.argument("points", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
def at(points: Path, out: Path, **options: Any) -> None:
    """Write the rows of POINTS to the CSV file OUT, with the risks at their time, longitude and latitude.

    A time is an instant with its offset, or a local date. reach_chance knows only the fires that were seen by
    that instant, or by the start of that date. What is unknown stays empty.
    """
    from fire_ops.reports.points import answer_file
    from fire_ops.schema.table_format import TableFormat

    answer_file(region_in_use(), points, TableFormat(**options), out)
    click.echo(f"Wrote {out}")
