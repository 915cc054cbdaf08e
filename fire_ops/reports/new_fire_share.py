"""The maps add up to all events, of which a large fire makes many. This says how many of those are new fires."""

import math

from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.products.memory import remembered


def new_fire_share(pipeline: Pipeline) -> float:
    """Return the share of new fires among the champion's training events, or NaN without a champion."""
    try:
        champion = pipeline.fire_risk.champion
    except FireOpsError:
        return math.nan  # the maps of a withdrawn champion can still be verified
    return remembered(
        pipeline.region,
        "new_fire_share",
        champion.checksum,
        float,
        lambda: pipeline.registry.load(champion).history.new_fire_share,
    )
