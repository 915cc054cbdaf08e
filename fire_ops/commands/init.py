"""Write a region file to start from."""

from pathlib import Path

import click

from fire_ops.errors import FireOpsError


@click.command()
@click.argument("preset", type=click.Choice(["sichuan", "daxinganling", "other"], case_sensitive=False))
@click.option("--name", help="Lower-case letters, digits and underscores.")
@click.option("--box", type=float, nargs=4, metavar="WEST SOUTH EAST NORTH", help="The area, in degrees.")
@click.option(
    "--boundary", type=click.Path(exists=True, resolve_path=True), help="The area, as a vector file."
)
@click.option("--utc-offset", type=float, metavar="HOURS", help="Of local standard time, such as -8 or 5.5.")
def init(
    preset: str, name: str | None, box: tuple | None, boundary: str | None, utc_offset: float | None
) -> None:
    """Write a commented region file: a paper's region, or any other area."""
    from fire_ops.config import region_path
    from fire_ops.presets import write_preset

    if (box and boundary) or (preset == "other" and (utc_offset is None or not (box or boundary))):
        raise FireOpsError(
            "Give one area and its offset, as in `fire-ops init other --box -9.6 36.9 -6.1 42.2 --utc-offset 0`."
        )
    name = name or ("region" if preset == "other" else None)
    choices = {"name": name, "title": name.replace("_", " ").title()} if name else {}
    area = {"box": box, "boundary": boundary, "outlines": None, "sectors": None} if box or boundary else {}
    offset = {} if utc_offset is None else {"utc_offset_hours": utc_offset}
    written: list[Path] = write_preset(preset, region_path(), **choices, **area, **offset)
    click.echo(f"Wrote {' and '.join(map(str, written))}. Next: fire-ops doctor")
