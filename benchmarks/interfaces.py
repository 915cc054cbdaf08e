"""The parts of `scale.py` for the command line, MLflow's pyfunc, Dagster's pages and a live night."""

import shutil
import statistics
import tempfile
import time
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
import spain
from race import cost, python, seconds

from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.products.lightning_inputs import grid_weather
from fire_ops.products.outlook import Outlook
from fire_ops.schema.days import DAY, between
from fire_ops_tests.browser import open_page, serving
from fire_ops_tests.homes import copy_home, fire_ops
from fire_ops_tests.sources.test_live_region import FIRST_NIGHT, live_region, on
from fire_ops_tests.standins.world import World

PAGES = {
    "graph": ("asset-groups", "spain_risk"),
    "catalogue": ("assets", "line_risk"),
    "asset": ("assets/spain/fire_risk", "share_in_highest_class"),
    "partition": ("assets/spain/fire_risk?view=partitions&partition=2021-08-14", "in_training"),
    "events": ("assets/spain/line_risk?view=events", "spans_and_rule"),
    "job": ("locations/fire_ops/jobs/spain_backfill/partitions", "Total partitions"),
    "runs": ("runs", "spain_backfill"),
}
"""Each page's path, and a text that shows once it has its data."""


def command_help() -> None:
    for name, arguments in (("Python alone", ["-c", ""]), ("fire-ops --help", ["-m", "fire_ops", "--help"])):
        median_s = statistics.median(seconds(lambda a=arguments: python(*a)) for _ in range(9))
        print(f"  {name}: {median_s * 1000:.0f} ms")


def pyfunc() -> None:
    import mlflow

    pipeline, days = Pipeline(load_region()), between(date(2021, 7, 1), date(2021, 8, 19))
    (x_m, y_m), (longitude, latitude) = pipeline.grid.centres_m, pipeline.grid.centres_lon_lat
    names, weather = (
        pipeline.fire_risk.model.facts.features,
        grid_weather(pipeline.lightning_index.inputs.daily_grid(days)),
    )
    places = [{"time": pd.Timestamp(day), "x": x_m, "y": y_m} for day in days]
    sites = pd.DataFrame({"longitude": longitude, "latitude": latitude})
    tables = {
        "occurrence": pd.concat(
            pd.DataFrame(place | pipeline.feature_grid.at_cells(day))[[*place, *names]]
            for day, place in zip(days, places, strict=True)
        ),
        "lightning": pd.concat(weather.at(sites.assign(date=pd.Timestamp(day))) for day in days),
    }
    for kind, table in tables.items():
        model = mlflow.pyfunc.load_model(f"models:/spain_{kind}@champion")
        first_s = seconds(lambda m=model, t=table: m.predict(t[:10]), time.process_time)
        print(f"  {kind} pyfunc, CPU: first call {first_s:.2f} s", end="")
        for count in (10, 100_000, 1_000_000):
            rows = table.sample(count, random_state=0, ignore_index=True)
            print(
                f", {count:,} rows {seconds(lambda m=model, r=rows: m.predict(r), time.process_time):.3f} s",
                end="",
            )
        print()


def dagster_pages(screenshots: Path) -> None:
    with serving() as (url, _), open_page() as page:
        for name, (path, text) in PAGES.items():
            times_s = []
            for _ in range(2):  # Dagster fills its cache of partitions on the first visit
                started = time.perf_counter()
                page.goto(f"{url}/{path}")
                page.get_by_text(text).locator("visible=true").first.wait_for()
                times_s.append(time.perf_counter() - started)
            page.wait_for_timeout(2000)
            page.screenshot(path=screenshots / f"{name}.png")
            print(f"  Dagster's {name} page: {times_s[0]:.1f} s, and {times_s[1]:.1f} s again", flush=True)
    print(f"  Screenshots are in {screenshots}")


def night() -> None:
    """Sichuan on the tests' stand-ins. The timed night is run twice, so that its files are down the second time."""
    world, day = World((97.0, 26.0, 109.0, 34.5), fires_a_day=3), FIRST_NIGHT + DAY
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        spain.use(home := Path(scratch, "home"))
        home.mkdir()
        with live_region(home, patch, ["sichuan"], world) as services:
            with on(FIRST_NIGHT, services):
                fire_ops("backfill", "2024-01-01", FIRST_NIGHT)
                fire_ops("train", "--until", 2025, "--promote")
                fire_ops("nightly")
            copy_home(home, before := Path(scratch, "before"))
            with on(day, services):
                fire_ops("nightly")
            shutil.rmtree(home / "data")
            (before / "data").rename(home / "data")
            travel = f"import time_machine; time_machine.travel({world.now.timestamp()}).start()"
            spent = cost("-c", f"{travel}; from fire_ops.cli import main; main()", "nightly")
            outlook = Outlook(load_region(), day)
            print(
                f"  {outlook.grid.size:,} cells, an outlook of {len(outlook.issued(outlook.line_risk))} days: {spent}"
            )
