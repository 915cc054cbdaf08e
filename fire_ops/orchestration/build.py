"""The regions' Dagster definitions: their assets, jobs, schedule and sensors."""

import warnings

import dagster as dg

from fire_ops.orchestration import (
    bulletin,
    checks,
    inputs,
    lightning,
    lines,
    nightly,
    occurrence,
    outlook,
    retraining,
)
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.orphans import orphaned_runs

PARTS = (inputs, occurrence, lightning, lines, outlook, bulletin, checks, nightly, retraining)
"""Upstream first. A part that a region does not configure defines nothing."""


def build_definitions(*graphs: Graph) -> dg.Definitions:
    # Backfill policies and look-backs past the first partition are in beta, and the tests cover both.
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        parts = [part.definitions(graph) for graph in graphs for part in PARTS]
    # A process for each step would spend longer on imports than on the work.
    shared = dg.Definitions(sensors=[orphaned_runs], executor=dg.in_process_executor)
    return dg.Definitions.merge(dg.Definitions(), *parts, shared)
