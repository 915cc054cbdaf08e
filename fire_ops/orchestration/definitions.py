"""What Dagster loads: the region that `FIRE_OPS_CONFIG` names, or each `*/region.toml` if that is a folder."""

import dagster as dg

from fire_ops.config import load_region, region_path
from fire_ops.errors import FireOpsError
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.graph import Graph


@dg.definitions
def definitions() -> dg.Definitions:
    if not (path := region_path()).is_dir():
        return build_definitions(Graph(load_region()))
    graphs = []
    faults = (
        []
        if (files := sorted(path.glob("*/region.toml")))
        else [f"{path} holds no NAME/region.toml: add one."]
    )
    for file in files:
        try:
            graphs.append(Graph(load_region(file, one_of_many=True)))
        except FireOpsError as error:  # one region's mistake must not cost the others their night
            faults.append(str(error))
    return dg.Definitions.merge(build_definitions(*graphs), _complaint(faults))


def _complaint(faults: list[str]) -> dg.Definitions:
    @dg.sensor(
        minimum_interval_seconds=3600,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=" ".join(faults),
    )
    def regions_that_do_not_load() -> None:
        raise FireOpsError(f"{' '.join(faults)} Then reload the definitions.")

    return dg.Definitions(sensors=[regions_that_do_not_load] if faults else [])
