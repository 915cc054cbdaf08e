"""A region's first day, unattended: today's fire weather, then a model and a full bulletin, then the rest.

Each step skips what is done, so a start that was cut short can simply be repeated.
"""

import logging
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from fire_ops.config import Region
from fire_ops.errors import FireOpsError, going_on
from fire_ops.orchestration.graph import BACKGROUND, Graph, RegionResource
from fire_ops.orchestration.step import step
from fire_ops.products.catalog import Pipeline, models_of, products_of
from fire_ops.schema.days import between, describe
from fire_ops.sources import keys
from fire_ops.sources.progress import progress


class StartConfig(dg.Config):
    """The launchpad's settings for a start."""

    until_bulletin: bool = Field(False, description="Stop after the first full bulletin.")


class StageRegion(RegionResource):
    """The region as a stage sees it. Its nights wait in no queue, and CEMS has its turn only at the end."""

    waits_for_cems: bool

    @property
    def region(self) -> Region:
        from fire_ops.products.plan import with_downloads

        region = super().region
        wait_s = region.downloads.backfill_deadline_s if self.waits_for_cems else 0
        return with_downloads(region, queue_at_night=False, cems_wait_s=wait_s)


class Start:
    """Takes a region from its file to its first full bulletin, and tells its progress through `say`."""

    def __init__(self, region_file: Path, say: Callable[[str], None]) -> None:
        self.region_file, self.say = region_file, say
        self.region = self._resource(waits_for_cems=False).region

    def run(self, until_bulletin: bool = False) -> str:
        """Return the bulletin's path. A model that its review objects to is not promoted, and that is an error."""
        from fire_ops.products.first_history import labelled_period

        is_new = not self._pipeline().registry.champion("occurrence")
        if is_new and self.region.weather.is_live and not keys.copernicus_key():
            raise FireOpsError(
                "The history needs a key: set CDSAPI_KEY to your token of the Climate Data Store. "
                "Until then, `fire-ops nightly` gives fire weather from forecasts."
            )
        if is_new and self.region.forecast and self.region.last_day == self.region.today():
            self.say("First, today's fire weather, from forecasts alone.")
            with going_on(lambda cause: self.say(f"Warning: {cause}")):
                self.say(f"Fire weather: {self._night()}")
        self.say("Making the years that the model learns from.")
        self._make_features()
        self.say("Making the model, and the first full bulletin.")
        self._train()
        path = self._night()
        if not until_bulletin:
            self.say(f"The full bulletin is ready: {path}")
            self.say("Last, the maps of past days, and CEMS if the region has it. Nights need neither.")
            self._runner.backfill(*labelled_period(self._pipeline()))
            if self.region.cems:
                self._runner_of(waits_for_cems=True).backfill(*labelled_period(self._pipeline()))
        return path

    def _night(self) -> str:
        day = self.region.last_day
        return self._runner.nightly(day, tonight=day == self.region.today())

    def _make_features(self) -> None:
        """All years in one pass take fewer requests than runs of a year each. The last step tells Dagster of them."""
        from fire_ops.products import plan
        from fire_ops.products.first_history import estimate, labelled_period

        pipeline = self._pipeline()
        if self.region.weather.is_live:
            self.say(f"From here, {estimate(pipeline)}.")
        names = [name for name, entry in products_of(self.region).items() if not entry.models]
        for update in plan.backfill(pipeline, dict.fromkeys(names, between(*labelled_period(pipeline)))):
            if update.made:
                self.say(f"Made {update.name} {describe(update.days)}".strip())

    def _train(self) -> None:
        """Give each kind of model its first champion. Maps need only the occurrence model."""
        from fire_ops.products.first_history import last_whole_year
        from fire_ops.training import review
        from fire_ops.training.retraining import shortfall

        year = last_whole_year(self.region)
        for kind in models_of(self.region):
            if (pipeline := self._pipeline()).registry.champion(kind):
                continue
            try:
                if lack := shortfall(pipeline, kind, year):
                    self.say(f"No {kind} model was trained. {lack}")
                    continue
                version = self._runner.train(kind, year)["version"]
                review.promote(pipeline, kind, version, despite_objections=False)
                self.say(f"{pipeline.registry.name_of(kind)} version {version} is the champion.")
            except FireOpsError as error:
                if kind == "occurrence":
                    raise
                self.say(f"Warning: {error}")

    def _pipeline(self) -> Pipeline:
        pipeline = Pipeline(self.region)
        pipeline.region_grid.update()
        return pipeline

    def _resource(self, waits_for_cems: bool) -> StageRegion:
        return StageRegion(region_file=str(self.region_file), waits_for_cems=waits_for_cems)

    @cached_property
    def _runner(self) -> Any:
        return self._runner_of(waits_for_cems=False)

    def _runner_of(self, waits_for_cems: bool) -> Any:
        from fire_ops.orchestration.runs import Runner

        graph = Graph(self.region, self.region_file)
        graph.resource = self._resource(waits_for_cems)
        return Runner(self.region, self.say, graph)


class _ToRunLog(logging.Handler):
    def __init__(self, context: dg.OpExecutionContext) -> None:
        super().__init__()
        self.context = context

    def emit(self, record: logging.LogRecord) -> None:
        self.context.log.log(record.levelno, record.getMessage())


def definitions(graph: Graph) -> dg.Definitions:
    """Return the job `NAME_start`."""

    @dg.op(name=graph.named("first_day"), required_resource_keys={graph.resource_key})
    def first_day(context: dg.OpExecutionContext, config: StartConfig) -> None:
        """Go from the region file to a promoted model and a full bulletin, the most useful first."""
        logging.getLogger("fire_ops").addHandler(handler := _ToRunLog(context))
        try:
            with step(context, graph) as resource:
                path = Start(Path(resource.region_file), progress.info).run(config.until_bulletin)
            context.log.info(f"Bulletin: {path}")
        finally:
            logging.getLogger("fire_ops").removeHandler(handler)

    @dg.job(name=graph.named("start"), description=first_day.description, run_tags=BACKGROUND)
    def start() -> None:
        first_day()

    return dg.Definitions(jobs=[start])
