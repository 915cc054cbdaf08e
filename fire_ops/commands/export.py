"""Published days as one file."""

from datetime import date
from pathlib import Path

import click

from fire_ops.commands.operate import Day, region_in_use


@click.command()
@click.argument("what", type=click.Choice(["risk", "features", "lines"]))
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def export(what: str, first: date, last: date, file: Path) -> None:
    """Write the published days FROM to TO to FILE, in the format of its extension."""
    from fire_ops.products import exports, plan
    from fire_ops.products.pipeline import Pipeline

    region = region_in_use()
    exports.export(Pipeline(region), what, plan.days_of(region, first, last), file)
    click.echo(f"Wrote {file}")
