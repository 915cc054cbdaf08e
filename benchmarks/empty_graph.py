"""The floor of a backfill: `python benchmarks/empty_graph.py FROM TO` runs the region's graph with empty bodies.

It has the same assets, dependencies, partitions, checks, instance and event log as `fire-ops backfill`.
Its connections to the log stay open, unless `--own-log` comes before the days.
"""

# ruff: noqa: E402
from fire_ops.garbage import collect_seldom

collect_seldom()  # before the imports, as the command does

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import date

import dagster as dg

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.orchestration.backfills import range_tags
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.event_log import kept_open
from fire_ops.orchestration.graph import Graph


def emptied(real: dg.AssetsDefinition, keys: list[dg.AssetKey]) -> dg.AssetsDefinition:
    """Return the products' step with nothing in it. `keys` are its assets, upstream first."""
    checks = list(real.check_specs)

    @dg.multi_asset(
        name=real.op.name,
        specs=list(real.specs),
        check_specs=checks,
        can_subset=True,
        backfill_policy=real.backfill_policy,
        pool=real.op.pool,
    )
    def nothing() -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        yield from (dg.MaterializeResult(asset_key=key) for key in keys)
        yield from (
            dg.AssetCheckResult(passed=True, asset_key=c.asset_key, check_name=c.name) for c in checks
        )

    return nothing


def backfill(first: date, last: date, own_log: bool) -> None:
    graph = Graph(load_region())
    real, keys = build_definitions(graph), list(graph.keys.values())
    empty = dg.Definitions(
        assets=[
            emptied(each, keys) if keys[0] in getattr(each, "keys", ()) else each for each in real.assets
        ],
        asset_checks=real.asset_checks,
        jobs=real.jobs,
        resources=real.resources,
        executor=real.executor,
    )
    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
    with nullcontext() if own_log else kept_open(instance):
        empty.resolve_job_def(graph.named("backfill")).execute_in_process(
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=instance,
            tags=range_tags([first, last]),
        )


if __name__ == "__main__":
    backfill(*map(date.fromisoformat, sys.argv[-2:]), "--own-log" in sys.argv)
