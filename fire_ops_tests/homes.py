"""Home folders for tests, and running the command in them."""

import os
import shutil
import subprocess
import sys
import time
from datetime import UTC, date, datetime
from pathlib import Path

import time_machine
from click.testing import CliRunner

from fire_ops.cli import main
from fire_ops.config import load_region, region_path
from fire_ops.schema.days import DAY, between

SPAIN = Path(__file__).parent / "real" / "spain.toml"
TODAY = date(2025, 8, 14)
"""The island's last day. Its weather starts in 2021, and its model is trained on 2023 and 2024."""


def fire_ops(*arguments, ok=True):
    """Run the command in this process, and return what it printed. A failure must end in a one-line error."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert (result.exit_code == 0) == ok, result.output
    assert ok or result.stderr.splitlines()[-1].startswith("Error: "), result.output
    return result.output


def on_morning(day=TODAY):
    """Set the clock to six on the island, an hour after its night is due."""
    return time_machine.travel(datetime(day.year, day.month, day.day, 7, tzinfo=UTC), tick=True)


def measured(*arguments):
    """Run the command as its own process, and return its seconds and its peak memory in GB."""
    # A child starts with its parent's peak, so a small process goes in between.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    started = time.monotonic()
    peak_kib = subprocess.check_output(
        [sys.executable, "-c", launcher, sys.executable, "-m", "fire_ops", *arguments]
    )
    return round(time.monotonic() - started), round(int(peak_kib) * 1024 / 1e9, 2)


def words_of(page):
    """Return a bulletin without its scripts and data, which hold every sentence that any bulletin could say."""
    return Path(page).read_text("utf-8").partition('<script type="application/json"')[0]


def edit_region(old, new):
    """Change the text of the region file in use, and return the region."""
    text = region_path().read_text()
    assert old in text
    region_path().write_text(text.replace(old, new))
    return load_region()


def use_home(monkeypatch, home, region_file=None):
    monkeypatch.setenv("FIRE_OPS_HOME", str(home))
    monkeypatch.setenv("FIRE_OPS_CONFIG", str(region_file or home / "demo" / "region.toml"))
    for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI", "FIRE_OPS_STORE", "CDSAPI_KEY", "FIRMS_MAP_KEY"):
        monkeypatch.setenv(name, "")


def copy_home(source, target):
    """Link the store's files, which are only ever replaced, and copy the rest. To damage one, unlink it first."""

    def link_or_copy(old, new):
        (os.link if old.startswith(f"{source}/data/") else shutil.copy2)(old, new)

    shutil.copytree(str(source), target, copy_function=link_or_copy)


def build_island(home):
    from fire_ops.demo.files import write_region
    from fire_ops.products.catalog import Pipeline

    (home / "demo").mkdir(parents=True, exist_ok=True)
    pipeline = Pipeline(load_region(write_region(home / "demo", TODAY)))
    pipeline.region_grid.update()
    pipeline.static_layers.update()
    pipeline.weather.update(between(date(2021, 1, 1), TODAY))
    pipeline.weather_normals.update()
    for product in (pipeline.detections, pipeline.fire_events, pipeline.feature_grid):
        product.update(between(date(2023, 1, 1), TODAY))
    fire_ops("train", "--until", 2024, "--promote")
    fire_ops("backfill", TODAY - 30 * DAY, TODAY)
