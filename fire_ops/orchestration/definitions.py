"""What Dagster loads: the definitions of the region that `FIRE_OPS_CONFIG` names."""

import dagster as dg

from fire_ops.config import load_region
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.graph import Graph


@dg.definitions
def definitions() -> dg.Definitions:
    return build_definitions(Graph(load_region()))
