"""The whole job on a simulated region."""

import os
import shlex
import sys
from datetime import date, timedelta
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fire_ops import home
from fire_ops.commands.models import train_models
from fire_ops.commands.operate import region_in_use, runner
from fire_ops.commands.plan import plan

if TYPE_CHECKING:
    from concurrent.futures import Executor

OUTSIDE = ("FIRE_OPS_ALERT_URLS", "FIRE_OPS_HEARTBEAT_URL", "FIRE_OPS_STORE", "MLFLOW_TRACKING_URI")
"""The demo calls nobody."""


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Run the whole job on a simulated region, with no network or key."""
    from fire_ops.processes import workers

    for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
        del os.environ[name]
    # NumPy's idle threads would spin against the other process.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ["FIRE_OPS_CONFIG"] = str(path := home.folder("demo") / "region.toml")
    with workers(1) as second:
        second.submit(_import_libraries)  # while this process simulates the region
        from fire_ops.demo.files import write_region

        click.echo("Simulating a region up to today", err=True)
        write_region(path.parent, for_show=True)
        today = region_in_use().today()
        first, last = today - timedelta(days=365), today - timedelta(days=1)
        bulletin = _publish(first, today, second)
    context.invoke(plan, first=first, last=last, file=(year_plan := path.with_name("plan.html")))

    settings = {"FIRE_OPS_CONFIG": path} | (
        {"FIRE_OPS_HOME": home.home()} if "FIRE_OPS_HOME" in os.environ else {}
    )
    serve = [f"{name}={shlex.quote(str(value))}" for name, value in settings.items()]
    serve.append(shlex.join([sys.executable, "-m", "fire_ops", "serve"]))
    click.echo(f"\nThe year's plan: {year_plan.as_uri()}")
    click.echo(f"The fire watch: {(bulletin.parent.parent / 'live.html').as_uri()}")
    click.echo(f"The simulated bulletin, with today's patrols: {bulletin.as_uri()}")
    click.echo(f"To open Dagster's and MLflow's UIs: {' '.join(serve)}")


def _publish(first: date, today: date, second: "Executor") -> Path:
    """Train the models, map the days from `first` on, and return today's bulletin. Each stage has two halves."""
    from fire_ops.products.catalog import Pipeline
    from fire_ops.products.periods import nightly_days
    from fire_ops.watch.rounds import run_round

    region, day = region_in_use(), timedelta(days=1)
    # Dagster's and MLflow's databases are created here, before the second process opens them.
    jobs, last_year = runner(region), today.year - 1
    if Pipeline(region).registry.champion("occurrence"):
        jobs.backfill(first, today - day)
    else:
        earlier = second.submit(_backfill, region.fires.first_day or first, date(last_year - 1, 12, 31))
        jobs.backfill(date(last_year, 1, 1), today - day)
        earlier.result()
        lightning = second.submit(_train, "lightning", last_year)
        _train("occurrence", last_year)
        lightning.result()
    past = second.submit(_backfill, first, nightly_days(region, today)[0] - day)
    bulletin = Path(jobs.nightly(today, tonight=True))
    run_round(region)
    past.result()
    return bulletin


def _backfill(first: date, last: date) -> None:
    runner(region_in_use()).backfill(first, last)


def _train(kind: str, until_year: int) -> None:
    """The simulated years differ with the date, and an unlucky one should not leave the demo without a map."""
    train_models(region_in_use(), kind, until_year, then_promote=True, despite_objections=True)


def _import_libraries() -> None:
    for name in ("orchestration.runs", "registry", "features.daily", "training.lightning"):
        import_module(f"fire_ops.{name}")
