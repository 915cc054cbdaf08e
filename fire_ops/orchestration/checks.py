"""Checks across days. They warn, in Dagster and on a night's bulletin, and hold nothing back.

One that has nothing to compare is skipped, and does not pass.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import Step

if TYPE_CHECKING:
    from fire_ops.products.health import Finding


def definitions(graph: Graph) -> dg.Definitions:
    def check(product: str) -> Callable[[Callable[[Step], "Finding | None"]], dg.AssetChecksDefinition]:
        def define(examine: Callable[[Step], "Finding | None"]) -> dg.AssetChecksDefinition:
            name = examine.__name__

            key = graph.keys[product]
            # Blocking makes the bulletin wait for the finding. Only an error would stop it.
            spec = dg.AssetCheckSpec(name, asset=key, description=examine.__doc__, blocking=True)

            # A check that can be left out can also give no result, which Dagster shows as skipped.
            @dg.multi_asset_check(name=spec.get_python_identifier(), specs=[spec], can_subset=True)
            def run(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
                finding = None
                with Step(context, graph.region, name) as step, step.degrading():
                    if (finding := examine(step)) and finding.fault:
                        step.notices.append(finding.fault)
                if finding:
                    yield dg.AssetCheckResult(
                        passed=not finding.fault,
                        severity=dg.AssetCheckSeverity.WARN,
                        description=finding.fault,
                        metadata=finding.figures,
                    )

            return run

        return define

    @check("weather")
    def newest_day_is_recent(step: Step) -> "Finding | None":
        """The newest valid day is today or yesterday, and observed weather is not far behind."""
        from fire_ops.products.health import newest_day

        return newest_day(step.pipeline, step.issue_day)

    @check("feature_grid")
    def fwi_agrees_with_cems(step: Step) -> "Finding | None":
        """Where there is CEMS's Fire Weather Index, ours has its level and its timing."""
        from fire_ops.products.health import agreement_with_cems

        return agreement_with_cems(step.pipeline, step.days)

    @check("weather")
    def forecasts_came_true(step: Step) -> "Finding | None":
        """The errors of earlier outlooks, on the days whose own weather has arrived."""
        from fire_ops.products.health import forecast_against_weather

        return forecast_against_weather(step.pipeline, step.days)

    checks = [
        newest_day_is_recent,
        fwi_agrees_with_cems,
        *([forecasts_came_true] if graph.region.forecast else []),
    ]
    return dg.Definitions(asset_checks=checks)
