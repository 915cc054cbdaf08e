"""The products' assets, and the jobs that backfill them.

One step makes all that a run selects. With a step for each, a failure would mark every later asset's days as failed.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field

from fire_ops.errors import FireOpsError
from fire_ops.orchestration import checks
from fire_ops.orchestration.graph import BACKGROUND, FIRST_DAY_TAG, LAST_DAY_TAG, Graph
from fire_ops.orchestration.step import step
from fire_ops.products.catalog import Pipeline
from fire_ops.products.checks import checks_of
from fire_ops.schema.days import between, describe

DAYS_PER_RUN = 366
FORCE_TAG = "fire_ops/force"
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "")


class BackfillConfig(dg.Config):
    """The launchpad's settings for a backfill."""

    force: bool = Field(False, description="Make the selected days again even if they are current.")


def range_tags(days: Sequence[date]) -> dict[str, str]:
    """Return the tags that make one run cover consecutive daily partitions."""
    return {FIRST_DAY_TAG: str(days[0]), LAST_DAY_TAG: str(days[-1])}


def days_of_run(tags: Mapping[str, str]) -> list[date]:
    """Return a run's daily partitions, if it has any."""
    first, last = (tags.get(tag) or tags.get("dagster/partition") for tag in (FIRST_DAY_TAG, LAST_DAY_TAG))
    with suppress(ValueError):  # a year
        return between(date.fromisoformat(first or ""), date.fromisoformat(last or ""))
    return []


def products_of_job(graph: Graph, job: str) -> list[str]:
    """Return what the job `backfill` makes, or `features`, which needs no model."""
    return [name for name, entry in graph.products.items() if job == "backfill" or entry.group != "risk"]


def check_specs(graph: Graph, names: Collection[str]) -> list[dg.AssetCheckSpec]:
    """Return the checks that a backfill runs on some products."""
    keys = {name: graph.keys[name] for name in names}
    return [
        *map(checks.intact_spec, keys.values()),
        *(checks.unhindered_spec(key) for name, key in keys.items() if graph.products[name].daily),
        *(
            dg.AssetCheckSpec(c.name, asset=keys[c.product], description=c.description)
            for c in checks_of(graph.region)
            if c.product in keys
        ),
    ]


def definitions(graph: Graph) -> dg.Definitions:
    """Return an asset for each product, and the jobs `NAME_backfill` and `NAME_features`."""
    region, keys = graph.region, graph.keys
    specs = [
        graph.spec(
            keys[name],
            entry.group,
            graph.parents(entry),
            entry.description,
            partitions_def=graph.days if entry.daily else None,
        )
        for name, entry in graph.products.items()
    ]

    @dg.multi_asset(
        name=graph.named("products"),
        specs=specs,
        check_specs=check_specs(graph, graph.products),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.multi_run(DAYS_PER_RUN),
        required_resource_keys={graph.resource_key},
        pool="cds" if region.weather.is_live or region.cems else None,
    )
    def products(context: dg.AssetExecutionContext, config: BackfillConfig) -> Iterator[Any]:
        """Bring the selected days up to date, and first all that they are made from."""
        from fire_ops.orchestration.events import Reporter

        with step(context.op_execution_context, graph) as resource:
            pipeline, days = resource.pipeline(), days_of_run(context.run.tags)
            reporter = Reporter(graph, pipeline, context.instance)
            selected = graph.selected(context.selected_asset_keys)
            try:
                names = _with_champions(pipeline, selected, context)
                yield from _backfill(
                    reporter, names, days, config.force or _is_forced(context.run.tags), context
                )
            except BaseException:
                with suppress(Exception):  # the store may be what failed
                    reporter.after_failure(selected, days)
                raise
            yield from check_results(graph, pipeline, days, context.selected_asset_check_keys)

    def job(name: str, description: str) -> Any:
        names = products_of_job(graph, name)
        own_checks = dg.AssetSelection.checks(*(spec.key for spec in check_specs(graph, names)))
        assets = dg.AssetSelection.assets(*(keys[each] for each in names)).without_checks()
        return dg.define_asset_job(
            graph.named(name), assets | own_checks, description=description, run_tags=BACKGROUND
        )

    jobs = [
        job("backfill", "Bring a range of days up to date. What lacks a champion is left out."),
        job(
            "features",
            "The first backfill: bring a range of days up to the features and labels, which need no model.",
        ),
    ]
    return dg.Definitions(assets=[products], jobs=jobs)


def _is_forced(tags: Mapping[str, str]) -> bool:
    if (word := tags.get(FORCE_TAG, "").strip().lower()) not in (*_YES, *_NO):
        raise FireOpsError(f"The tag {FORCE_TAG} is {word!r}: make it true or false.")
    return word in _YES


def _with_champions(pipeline: Pipeline, selected: list[str], context: dg.AssetExecutionContext) -> list[str]:
    """Leave out what lacks a champion, unless that is all, in which case making it gives the refusal."""
    from fire_ops.products import plan

    names = plan.makeable(pipeline, selected) or selected
    if missing := [name for name in selected if name not in names]:
        context.log.warning(f"Left out for want of a champion: {', '.join(missing)}")
    return names


def _backfill(
    reporter: Any, names: list[str], days: list[date], force: bool, context: dg.AssetExecutionContext
) -> Iterator[Any]:
    from fire_ops.products import plan

    for update in plan.backfill(reporter.pipeline, dict.fromkeys(names, days), force):
        if isinstance(update.made, list):
            context.log.info(
                f"{update.name}, {describe(update.days)}: made {describe(update.made) or 'nothing'}"
            )
        yield from reporter.of_update(update, owed={*days} if update.name in names else (), own={*days})


def check_results(
    graph: Graph, pipeline: Pipeline, days: list[date], selected: Any
) -> Iterator[dg.AssetCheckResult]:
    """A check that has nothing to compare gives no result, which Dagster shows as skipped."""
    from fire_ops.products.periods import nightly_days

    days = days or nightly_days(graph.region, graph.region.last_day)  # for checks that are run alone
    for name, entry in graph.products.items():
        key = graph.keys[name]
        if dg.AssetCheckKey(key, checks.INTACT) in selected and (
            found := checks.intact(pipeline.store, key, name, days if entry.daily else [None])
        ):
            yield found
    if dg.AssetCheckKey(key := graph.keys["weather"], checks.UNHINDERED) in selected:
        missing = set(days) - {*pipeline.weather.records(days), graph.region.today()}
        faults = [f"There is no complete weather for {describe(missing)}."] if missing else []
        yield checks.result(key, checks.UNHINDERED, faults)
    for check in checks_of(graph.region):
        key = graph.keys[check.product]
        if dg.AssetCheckKey(key, check.name) in selected and (finding := check.examine(pipeline, days)):
            yield checks.result(key, check.name, [finding.fault] if finding.fault else [], **finding.figures)
