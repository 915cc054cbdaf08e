"""The `fire-ops` command."""

import logging
from typing import Any

import click

from fire_ops.commands.at import at
from fire_ops.commands.copy_from import copy_from
from fire_ops.commands.demo import demo
from fire_ops.commands.doctor import doctor
from fire_ops.commands.export import export
from fire_ops.commands.init import init
from fire_ops.commands.inspect import inspect
from fire_ops.commands.models import promote, train
from fire_ops.commands.operate import backfill, nightly, start
from fire_ops.commands.plan import plan
from fire_ops.commands.serve import serve
from fire_ops.commands.study_lightning import lightning
from fire_ops.commands.study_occurrence import occurrence
from fire_ops.commands.verify import verify
from fire_ops.commands.watch import report_fire, watch
from fire_ops.errors import DISK_FULL, FireOpsError, OutageError, is_disk_full
from fire_ops.garbage import collect_seldom


class Commands(click.Group):
    """Shows a user's mistake as one line, and the readers' notes on standard error."""

    def invoke(self, ctx: click.Context) -> Any:
        collect_seldom()
        notes = logging.StreamHandler()
        said: set[str] = set()

        def is_new(record: logging.LogRecord) -> bool:  # each step reads its files anew
            new = record.getMessage() not in said
            said.add(record.getMessage())
            return new

        notes.addFilter(is_new)
        logging.getLogger("fire_ops").addHandler(notes)
        try:
            return super().invoke(ctx)
        except (FireOpsError, OutageError) as error:
            raise click.ClickException(str(error)) from None
        except Exception as error:
            if not is_disk_full(error):
                raise
            raise click.ClickException(DISK_FULL) from None
        finally:
            logging.getLogger("fire_ops").removeHandler(notes)


@click.group(commands=[lightning, occurrence])
def study() -> None:
    """Run a paper's whole experiment, to a table of metrics and a report."""


@click.group(
    cls=Commands,
    commands=[
        at,
        backfill,
        copy_from,
        demo,
        doctor,
        export,
        init,
        inspect,
        nightly,
        plan,
        promote,
        report_fire,
        serve,
        start,
        study,
        train,
        verify,
        watch,
    ],
)
@click.version_option(package_name="fire-ops")
def main() -> None:
    """Wildfire risk for a region and its power lines: nightly maps, patrols, a fire watch and a yearly plan.

    FIRE_OPS_CONFIG names the region file (default region.toml), and FIRE_OPS_HOME the folder for all state
    (default .fire_ops).
    """
