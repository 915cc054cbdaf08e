"""The regions' Dagster definitions: their assets, jobs, schedules, sensors and resources."""

import warnings

import dagster as dg

from fire_ops.orchestration import backfills, nights, retraining, staleness, watch
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.orphans import orphaned_runs


def build_definitions(*graphs: Graph) -> dg.Definitions:
    """Return the definitions of some regions."""
    # Backfill policies are in beta, and the tests cover them.
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        parts = [
            part.definitions(graph)
            for graph in graphs
            for part in (backfills, nights, retraining, staleness, watch)
        ]
    shared = dg.Definitions(
        sensors=[orphaned_runs],
        resources={graph.resource_key: graph.resource for graph in graphs},
        executor=dg.in_process_executor,  # a process for each step would spend longer on imports than on the work
    )
    return dg.Definitions.merge(shared, dg.Definitions(), *parts)
