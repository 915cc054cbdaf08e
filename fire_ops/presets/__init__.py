"""Region files to start from: the papers' regions, and any other area."""

import json
import shutil
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from fire_ops.config import load_region
from fire_ops.config.services import Downloads
from fire_ops.config.sources import CemsService, EcmwfService, Era5Service, FirmsService
from fire_ops.errors import FireOpsError

_CHINA = {"utc_offset_hours": 8, "countries": ["China"], "first_year": 2005, "last_year": 2024}
PRESETS: dict[str, dict[str, Any]] = {
    "sichuan": {
        **_CHINA,
        "name": "sichuan",
        "title": "Sichuan",
        "boundary": "sichuan.geojson",
        "outlines": "sichuan.geojson",
        "first_year": 2018,  # NOAA-20's first
        "train_until": 2023,
    },
    "daxinganling": {
        **_CHINA,
        "name": "daxinganling",
        "title": "Daxing'anling",
        "box": (119.5, 47.0, 127.5, 53.6),
        "countries": ["China", "Russian Federation", "Mongolia"],
        "sectors": "heilongjiang_inner_mongolia.geojson",
        "outlines": "heilongjiang_inner_mongolia.geojson",
        "train_until": 2018,
    },
    # From the first whole year of NOAA-20.
    "other": {"countries": [], "first_year": 2019, "train_until": 2023},
}
URLS = {
    "era5": Era5Service(source="era5").url,
    "cems": CemsService().url,
    "forecast": EcmwfService(source="ecmwf").urls,
    "firms": FirmsService(source="firms").url,
    "elevation": Downloads().elevation_url,
    "land_cover": Downloads().land_cover_url,
    "osm": Downloads().osm_url,
}


def write_preset(preset: str, path: Path, **choices: Any) -> list[Path]:
    """Write a region file with what belongs beside it, and return the region files. Nothing is overwritten."""
    settings = PRESETS[preset] | choices
    templates = Environment(
        loader=PackageLoader("fire_ops", "presets"), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    variants = {path: settings}
    if preset == "sichuan":  # the paper's study keeps its own label
        variants[path.with_stem(f"{path.stem}_study")] = settings | {
            "study": True,
            "first_year": _CHINA["first_year"],
            "train_until": 2020,
            "name": f"{settings['name']}_study",
        }
    if taken := [str(target) for target in variants if target.exists()]:
        raise FireOpsError(f"{taken[0]} exists already: move it, or set FIRE_OPS_CONFIG to another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    for target, variant in variants.items():
        target.write_text(
            templates.get_template("region.toml").render(urls=URLS, **variant), encoding="utf-8"
        )
    try:
        load_region(path)
    except FireOpsError:
        for target in variants:
            target.unlink()
        raise
    if (outlines := settings.get("outlines")) and not (path.parent / outlines).exists():
        shutil.copyfile(Path(__file__).parent / outlines, path.parent / outlines)
    return list(variants)
