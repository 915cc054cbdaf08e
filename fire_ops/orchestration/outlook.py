"""The forecast and the outlook, issued once for each day."""

import dagster as dg

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import Step
from fire_ops.schema.days import describe


def definitions(graph: Graph) -> dg.Definitions:
    region = graph.region
    if not region.forecast:
        return dg.Definitions()
    foreseen = ["feature_grid", *(product for product, kind in graph.champions.items() if kind)]
    options = graph.options(
        "forecast_weather",
        "nightly",
        graph.newest("weather", "weather_normals", "static_layers", "line_spans", "wind_climate"),
    )

    @dg.asset(**options, check_specs=[Step.check_spec(options["key"])])
    def forecast_weather(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """The weather foreseen for today and the days ahead, kept by day of issue."""
        from fire_ops.products.outlook import Outlook

        with Step(context, region, "forecast_weather") as step:
            ahead = Outlook(region, step.issue_day, replay=step.is_replay)
            with step.degrading():
                ahead.weather.fetch(ahead.days)
            with step.degrading():
                if ahead.superseded(["weather", *foreseen]):
                    ahead = Outlook(region, step.issue_day, anew=True, replay=step.is_replay)
            with step.degrading():
                ahead.issue_weather()
            metadata = {"issue_day": str(step.issue_day), "valid_days": describe(ahead.issued(ahead.weather))}
        return dg.MaterializeResult(metadata=metadata, check_results=[step.check()])

    options = graph.options("outlook", "nightly", ["forecast_weather", *graph.newest(*foreseen)])

    @dg.asset(**options, check_specs=[Step.check_spec(options["key"])])
    def outlook(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """Features and risks of the forecast days, by the same code as for past days. Never rewritten."""
        from fire_ops.products.outlook import Outlook

        with Step(context, region, "outlook") as step:
            ahead = Outlook(region, step.issue_day, replay=step.is_replay)
            for product in foreseen:
                kind = graph.champions[product]
                with step.degrading():
                    if kind is None or ahead.registry.champion(kind):
                        ahead.issue(getattr(ahead, product))
            metadata = {
                "issue_day": str(step.issue_day),
                "valid_days": describe(ahead.issued(ahead.fire_risk)),
            }
        return dg.MaterializeResult(metadata=metadata, check_results=[step.check()])

    return dg.Definitions(assets=[forecast_weather, outlook])
