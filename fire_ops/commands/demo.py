"""The whole job on a simulated region."""

import os
import shlex
import sys
from datetime import date, timedelta
from pathlib import Path

import click

from fire_ops import home
from fire_ops.commands.models import train_models
from fire_ops.commands.operate import runner
from fire_ops.commands.plan import plan

OUTSIDE = ("FIRE_OPS_ALERT_URLS", "FIRE_OPS_HEARTBEAT_URL", "FIRE_OPS_STORE", "MLFLOW_TRACKING_URI")
"""The demo calls nobody."""


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Run the whole job on a simulated region, with no network or key."""
    from fire_ops.config import load_region
    from fire_ops.demo.files import write_region
    from fire_ops.products.catalog import Pipeline
    from fire_ops.watch.rounds import run_round

    for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
        del os.environ[name]
    click.echo("Simulating a region up to today", err=True)
    path = write_region(home.folder("demo"), for_show=True)
    os.environ["FIRE_OPS_CONFIG"] = str(path)
    region = load_region()
    jobs, last_year = runner(region), region.today().year - 1
    if not Pipeline(region).registry.champion("occurrence"):
        jobs.backfill(region.fires.first_day or region.dates.first_day, date(last_year, 12, 31))
        # The simulated years differ with the date, and an unlucky one should not leave the demo without a map.
        train_models(region, None, last_year, then_promote=True, despite_objections=True)
    first, last = region.today() - timedelta(days=365), region.today() - timedelta(days=1)
    jobs.backfill(first, last)
    bulletin = Path(jobs.nightly(region.today(), tonight=True))
    run_round(region)
    context.invoke(plan, first=first, last=last, file=(year_plan := path.with_name("plan.html")))

    settings = {"FIRE_OPS_CONFIG": path} | (
        {"FIRE_OPS_HOME": home.home()} if "FIRE_OPS_HOME" in os.environ else {}
    )
    serve = [
        *(f"{name}={shlex.quote(str(value))}" for name, value in settings.items()),
        shlex.quote(sys.argv[0]),
    ]
    click.echo(f"\nThe year's plan: {year_plan.as_uri()}")
    click.echo(f"The fire watch: {(bulletin.parent.parent / 'live.html').as_uri()}")
    click.echo(f"The simulated bulletin, with today's patrols: {bulletin.as_uri()}")
    click.echo(f"To open Dagster's and MLflow's UIs: {' '.join(serve)} serve")
