"""Move a region to another machine, or to the production stack."""

from pathlib import Path

import click

from fire_ops.commands.operate import region_in_use


@click.command()
@click.argument("old_home", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--store", metavar="PATH_OR_URL", help="Where the old store is, if not in OLD_HOME.")
def copy_from(old_home: Path, store: str | None) -> None:
    """Copy the region's models, downloads and stored days from another home folder."""
    from fire_ops.products.catalog import Pipeline
    from fire_ops.upkeep.transfer import copy_region

    for done in copy_region(Pipeline(region_in_use()), old_home, store):
        click.echo(f"Copied {done}")
