"""The floor of a backfill: `python benchmarks/empty_graph.py FROM TO` runs the region's graph with empty bodies.

It has the same assets, dependencies, partitions, checks, instance and event log as `fire-ops backfill`.
"""

# ruff: noqa: E402
from fire_ops.garbage import collect_seldom

collect_seldom()  # before the imports, as the command does

import sys
from collections.abc import Iterator
from datetime import date

import dagster as dg
from fire_ops.orchestration.nightly import range_tags

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.event_log import kept_open
from fire_ops.orchestration.graph import Graph

MOST_DAILY_ASSETS = 8


def emptied(real: dg.AssetsDefinition) -> dg.AssetsDefinition:
    checks = list(real.check_specs)

    def body() -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        yield from (dg.MaterializeResult(asset_key=key) for key in real.keys)
        yield from (
            dg.AssetCheckResult(passed=True, asset_key=c.asset_key, check_name=c.name) for c in checks
        )

    if not real.keys:
        return dg.multi_asset_check(name=real.op.name, specs=checks)(body)
    return dg.multi_asset(
        name=real.op.name,
        specs=list(real.specs),
        check_specs=checks,
        backfill_policy=real.backfill_policy,
        pool=real.op.pool,
    )(body)


def backfill(first: date, last: date) -> None:
    graph = Graph(load_region())
    real = build_definitions(graph)
    assert len(graph.champions) <= MOST_DAILY_ASSETS
    empty = dg.Definitions(
        assets=[emptied(asset) for asset in real.assets],
        asset_checks=[emptied(check) for check in real.asset_checks],
        jobs=real.jobs,
        executor=real.executor,
    )
    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
    with kept_open(instance):
        empty.resolve_job_def(f"{graph.region.name}_backfill").execute_in_process(
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=instance,
            tags=range_tags([first, last]),
        )


if __name__ == "__main__":
    backfill(*map(date.fromisoformat, sys.argv[1:]))
