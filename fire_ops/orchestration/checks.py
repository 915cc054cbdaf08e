"""Checks across days. They warn, in Dagster and on a night's bulletin, and hold nothing back."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import Step

if TYPE_CHECKING:
    from fire_ops.products.health import Finding


def definitions(graph: Graph) -> dg.Definitions:
    def check(product: str) -> Callable[[Callable[[Step], "Finding"]], dg.AssetChecksDefinition]:
        def define(examine: Callable[[Step], "Finding"]) -> dg.AssetChecksDefinition:
            name = examine.__name__

            # Blocking makes the bulletin wait for the finding. Only an error would stop it.
            @dg.asset_check(asset=graph.keys[product], name=name, description=examine.__doc__, blocking=True)
            def run(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
                with Step(context, graph.region, name) as step:
                    figures, fault = examine(step)
                    step.notices += [fault] if fault else []
                return dg.AssetCheckResult(
                    passed=not fault, severity=dg.AssetCheckSeverity.WARN, description=fault, metadata=figures
                )

            return run

        return define

    @check("weather")
    def newest_day_is_recent(step: Step) -> "Finding":
        """The newest valid day is today or yesterday, and observed weather is not far behind."""
        from fire_ops.products.health import newest_day

        return newest_day(step.pipeline, step.issue_day)

    @check("feature_grid")
    def fwi_agrees_with_cems(step: Step) -> "Finding":
        """Where there is CEMS's Fire Weather Index, ours has its level and its timing."""
        from fire_ops.products.health import agreement_with_cems

        return agreement_with_cems(step.pipeline, step.days)

    @check("weather")
    def forecasts_came_true(step: Step) -> "Finding":
        """The errors of earlier outlooks, on the days whose own weather has arrived."""
        from fire_ops.products.health import forecast_against_weather

        return forecast_against_weather(step.pipeline, step.days)

    checks = [
        newest_day_is_recent,
        fwi_agrees_with_cems,
        *([forecasts_came_true] if graph.region.forecast else []),
    ]
    return dg.Definitions(asset_checks=checks)
