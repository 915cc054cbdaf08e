"""The year's plan."""

import math
from datetime import date
from pathlib import Path

import click

from fire_ops.commands.operate import Day, region_in_use
from fire_ops.errors import FireOpsError


def _length(context: click.Context, option: click.Parameter, km: float | None) -> float | None:
    if km is not None and not 0 < km < math.inf:
        raise FireOpsError(f"{option.opts[0]} must be a number of kilometres above 0, and not {km:g}.")
    return km


@click.command()
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--km", type=float, callback=_length, help="How much line to clear or harden. [default: 5% of it]"
)
@click.option("--stretch-km", type=float, callback=_length, help="The length of a new stretch. [default: 5]")
def plan(first: date, last: date, file: Path, km: float | None, stretch_km: float | None) -> None:
    """Plan a year's work from the published days FROM to TO, as a workbook (.xlsx), a map (.gpkg) or a page (.html).

    It gives the expected fires and line ignitions per km and year, each line's alert days, the best stretches to
    clear or harden, and what each patrol budget catches.
    """
    from fire_ops.bulletin import year_plan_page, year_plan_words
    from fire_ops.products.catalog import Pipeline
    from fire_ops.products.plan import days_of
    from fire_ops.reports import year_plan_files
    from fire_ops.reports.outputs import new_file, writer_for
    from fire_ops.reports.year_plan import YearPlan

    region = region_in_use()
    writers = {
        ".xlsx": year_plan_files.write_workbook,
        ".gpkg": year_plan_files.write_geopackage,
        ".html": year_plan_page.write_page,
    }
    write, days = writer_for(file, writers, "write a plan"), days_of(region, first, last)
    with new_file(file, region) as draft:
        made = YearPlan(Pipeline(region), days, km, stretch_km)
        said = [*year_plan_words.findings(made), *year_plan_words.cautions(made)]
        notes = [each.text(region.bulletin.language) for each in (*said, *year_plan_words.method(made))]
        write(made, draft, notes)
    click.echo("\n".join([*notes[: len(said)], f"Wrote {file}"]))
