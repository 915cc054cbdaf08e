"""What Dagster loads: the region that `FIRE_OPS_CONFIG` names, or each `*/region.toml` if that is a folder."""

import logging

import dagster as dg

from fire_ops.config import load_region, region_path
from fire_ops.errors import FireOpsError
from fire_ops.orchestration import start
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.graph import Graph

REMINDER_S = 12 * 3600

log = logging.getLogger(__name__)


@dg.definitions
def definitions() -> dg.Definitions:
    """Return the definitions of every region that loads."""
    if not (path := region_path()).is_dir():
        return of_regions(Graph(load_region()))
    graphs, faults = [], {}
    for file in sorted(path.glob("*/region.toml")):
        try:
            graphs.append(Graph(load_region(file, one_of_many=True), file))
        except FireOpsError as error:  # one region's mistake must not cost the others their night
            log.error("%s", error)
            faults[file.parent.name] = str(error)
    complaint = dg.Definitions(sensors=[_complaint(faults)] if faults else [])
    return dg.Definitions.merge(of_regions(*graphs), complaint)


def of_regions(*graphs: Graph) -> dg.Definitions:
    """Return all their definitions. A region's start runs its other jobs, and so is defined on top of them."""
    return dg.Definitions.merge(build_definitions(*graphs), *map(start.definitions, graphs))


def _complaint(faults: dict[str, str]) -> dg.SensorDefinition:
    """Such a region has lost its schedule, and the sensors that would tell of a missed night."""

    @dg.sensor(
        minimum_interval_seconds=REMINDER_S,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=" ".join(faults.values()),
    )
    def regions_that_do_not_load() -> None:
        from fire_ops.bulletin.alerts import announce_unreadable

        for name, fault in faults.items():
            announce_unreadable(name, fault)
        raise FireOpsError(f"{' '.join(faults.values())} Then reload the definitions.")

    return regions_that_do_not_load
