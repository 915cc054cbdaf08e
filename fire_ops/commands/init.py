"""Write a region file to start from."""

import re
from pathlib import Path

import click

from fire_ops.errors import FireOpsError

PRESETS = ("sichuan", "daxinganling", "other")


@click.command()
@click.argument("start", metavar="[sichuan|daxinganling|other|FOLDER]", default="other")
@click.option("--name", help="Lower-case letters, digits and underscores.")
@click.option("--box", type=float, nargs=4, metavar="WEST SOUTH EAST NORTH", help="The area, in degrees.")
@click.option(
    "--boundary",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="The area, as a vector file.",
)
@click.option(
    "--feature",
    "features",
    metavar="[COLUMN=]NAME",
    multiple=True,
    help="Take only the features of this name, from the boundary or the folder's files. Repeat it to join several.",
)
@click.option(
    "--utc-offset",
    type=float,
    metavar="HOURS",
    help="Of local standard time, such as -8 or 5.5. The default is that of the area's time zone.",
)
def init(
    start: str,
    name: str | None,
    box: tuple | None,
    boundary: Path | None,
    features: tuple[str, ...],
    utc_offset: float | None,
) -> None:
    """Write a commented region file: for a paper's region, any other area, or a FOLDER of your own files."""
    from fire_ops.config import region_path
    from fire_ops.presets import write_preset
    from fire_ops.upkeep.new_region import NewRegion

    preset, path = start.lower(), region_path()
    folder = None if preset in PRESETS else Path(start).expanduser().resolve()
    if folder and not folder.is_dir():
        raise FireOpsError(f"{start} is no folder, and none of {', '.join(PRESETS)}: check its spelling.")
    if name is not None and not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
        raise FireOpsError(
            "--name takes up to 40 lower-case letters, digits and underscores, with a letter first."
        )
    if utc_offset is not None and not (-12 <= utc_offset <= 14 and utc_offset % 0.25 == 0):
        raise FireOpsError("--utc-offset takes hours from -12 to 14, in quarters: 5.5 is five and a half.")
    written = [path]
    if not (folder or preset == "other" or box or boundary or features):
        choices = {"name": name, "title": name.replace("_", " ").title()} if name else {}
        offset = {} if utc_offset is None else {"utc_offset_hours": utc_offset}
        written = write_preset(preset, path, **choices, **offset)
    else:
        name = name or (None if folder or features or preset == "other" else preset)
        region = NewRegion(path, folder, box, boundary, features, name, utc_offset)
        if folder:
            region.propose()
        else:
            with region.settings() as about:
                about |= {"utc_offset_hours": region.utc_offset_h, "outlines": None, "sectors": None}
                written = write_preset(preset, path, **about)
        click.echo("\n".join(region.findings))
    click.echo(f"Wrote {' and '.join(map(str, written))}. Next: fire-ops doctor")
