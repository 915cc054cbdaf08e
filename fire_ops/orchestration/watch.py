"""The fire watch: a sensor that makes its rounds, and jobs for a round by hand and for a reported fire.

The sensor makes each round itself. A run would wait for a place in the queue, and 96 a day would bury all others.
"""

from datetime import datetime, time

import dagster as dg
from pydantic import Field

from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.step import step
from fire_ops.products.catalog import Pipeline

URGENT = {"dagster/priority": "20"}


class RoundConfig(dg.Config):
    """The launchpad's settings for a round."""

    at: str | None = Field(
        None, description="A past time to replay, such as 2021-09-09 05:00. Nothing is sent."
    )


class ReportConfig(dg.Config):
    """The launchpad's settings for a reported fire."""

    position: str = Field("", description="Latitude and longitude in any usual form, or a map's link.")
    at: str = Field("now", description="When it was seen, such as '14:30' in quotes, or 20 min ago.")
    note: str = Field("", description="What the caller said. It goes into the alert.")
    crs: str | None = Field(None, description="The position's coordinate system, if that is not WGS84.")
    close: int | None = Field(None, description="The number of a report to close instead.")


def definitions(graph: Graph) -> dg.Definitions:
    """Return the sensor `NAME_fire_watch`, and the jobs `NAME_watch` and `NAME_report_fire`."""

    @dg.op(name=graph.named("round"), required_resource_keys={graph.resource_key})
    def one_round(context: dg.OpExecutionContext, config: RoundConfig) -> None:
        """Look at the fires once, alert on what is new, and renew the live page."""
        from fire_ops.watch import replays, rounds, words
        from fire_ops.watch.typed import parse_time

        with step(context, graph) as resource:
            now = datetime.now((region := resource.region).timezone)
            at = config.at and parse_time(config.at, now, time(23, 59, 59))
            outcome = replays.replay_round(region, at) if at else rounds.run_round(region)
            for line in words.whole(outcome):
                context.log.info(line)

    @dg.op(name=graph.named("report"), required_resource_keys={graph.resource_key})
    def report(context: dg.OpExecutionContext, config: ReportConfig) -> None:
        """Make a reported fire an incident, alert, and log the spans that it exposes. Or close a report."""
        from fire_ops.watch.reports import handle_report

        with step(context, graph) as resource:
            asked = config.position, config.at, config.note, config.crs, config.close
            for line in handle_report(resource.region, *asked):
                context.log.info(line)

    @dg.job(name=graph.named("watch"), description=one_round.description, run_tags=URGENT)
    def watch() -> None:
        one_round()

    @dg.job(name=graph.named("report_fire"), description=report.description, run_tags=URGENT)
    def report_fire() -> None:
        report()

    @dg.sensor(
        name=graph.named("fire_watch"),
        minimum_interval_seconds=60 * graph.region.watch.every_minutes,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def fire_watch() -> dg.SkipReason:
        """Make a round of the fire watch, with no run."""
        region = graph.resource.region
        if region.today() > (region.dates.last_day or region.today()):
            return dg.SkipReason(f"The region's days ended on {region.dates.last_day}.")
        if not Pipeline(region).region_grid.record:
            return dg.SkipReason("The watch begins with the region's first backfill or night.")
        from fire_ops.watch import rounds, words

        outcome = rounds.run_round(region)
        return dg.SkipReason(" ".join([words.summary(outcome), *words.ending(outcome)]))

    return dg.Definitions(jobs=[watch, report_fire], sensors=[fire_watch])
