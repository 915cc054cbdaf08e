"""The one planner: which days of which products a request needs, and which published days are stale."""

import logging
import operator
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from functools import partial
from typing import NamedTuple

from fire_ops.config import Region
from fire_ops.errors import FireOpsError, going_on
from fire_ops.products.base import REVISION_HORIZON, Daily, Fetched, Layer
from fire_ops.products.catalog import Pipeline, products_of
from fire_ops.schema.days import between, by_year, stretches
from fire_ops.sources.patience import patiently

log = logging.getLogger(__name__)
FOR_COMPARISON = "cems_fire_indices"
Days = Mapping[str, Collection[date]]
"""Days by product. A layer has none."""


class Update(NamedTuple):
    """What a product's turn came to, for a year at most."""

    name: str
    days: list[date]
    made: list[date] | bool
    """The days that were made anew, or for a layer, whether it was."""


class BackfillError(FireOpsError):
    """Some products could not be made. All that did not need them were."""

    def __init__(self, faults: Mapping[str, FireOpsError]) -> None:
        super().__init__(" ".join(dict.fromkeys(map(str, faults.values()))))
        self.products = list(faults)


def days_of(region: Region, first: date, last: date) -> list[date]:
    """Return the days of a range that a user gave, which must be the region's."""
    if last < first:
        raise FireOpsError(f"{last} is before {first}: give the earlier day first.")
    if first < region.dates.first_day or last > region.last_day:
        raise FireOpsError(
            f"{region.name} runs from {region.dates.first_day} to {region.last_day}: choose days in that "
            "period, or change [dates] in the region file."
        )
    return between(first, last)


def makeable(pipeline: Pipeline, names: Iterable[str]) -> list[str]:
    """Return those of the products that lack no champion."""
    entries = products_of(pipeline.region)
    needed = {name: entries[name].models for name in names}
    kinds = {kind for kind in set().union(*needed.values()) if pipeline.registry.champion(kind)}
    return [name for name, own in needed.items() if own <= kinds]


def with_inputs(pipeline: Pipeline, wanted: Days) -> dict[str, set[date]]:
    """Add all that the wanted days are made from, look-back included. The result is upstream first."""
    needed, entries = {name: set(days) for name, days in wanted.items()}, products_of(pipeline.region)
    for name in (name for name in reversed(entries) if name in needed):
        for source in entries[name].inputs_in(pipeline.region):
            days = getattr(pipeline, name).days_needed(source.name, needed[name]) if source.daily else ()
            needed.setdefault(source.name, set()).update(days)
    return {name: needed[name] for name in entries if name in needed}


def backfill(pipeline: Pipeline, wanted: Days, force: bool = False, patient: bool = True) -> Iterator[Update]:
    """Bring the wanted days up to date, and first all that they need. `force` remakes them, not their inputs.

    If `patient`, it waits out a failing service up to the deadline. CEMS holds up nothing that is wanted with it.
    """
    region = pipeline.region
    if set(wanted) == {FOR_COMPARISON}:
        pipeline = Pipeline(with_downloads(region, cems_wait_s=region.downloads.backfill_deadline_s))
    entries, faults, failed = products_of(region), {}, set[str]()
    bear = partial(patiently, region.downloads) if patient else operator.call
    for name, days in with_inputs(pipeline, wanted).items():
        product, own = getattr(pipeline, name), set(wanted.get(name, ()))
        try:
            if failed.intersection(source.name for source in entries[name].inputs):
                failed.add(name)
            elif isinstance(product, Layer):
                yield Update(name, [], bear(partial(product.update, force and name in wanted)))
            elif name == FOR_COMPARISON and set(wanted) != {name}:
                with going_on(partial(log.warning, "Going on without the rest of CEMS: %s")):
                    yield from _backfill_days(product, own, days - own, force, operator.call)
            else:
                yield from _backfill_days(product, own, days - own, force, bear)
        except FireOpsError as error:
            faults[name] = error
            failed.add(name)
    if faults:
        raise BackfillError(faults)


def is_current(pipeline: Pipeline, wanted: Days) -> bool:
    """Tell whether a backfill of the wanted days would find nothing to do."""
    needed = with_inputs(pipeline, wanted)
    return all(getattr(pipeline, name).is_current(sorted(days)) for name, days in needed.items())


def with_downloads(region: Region, **changes: float) -> Region:
    """Return the region with other limits on its downloads."""
    return region.model_copy(update={"downloads": region.downloads.model_copy(update=changes)})


def _backfill_days(
    product: Daily,
    own: set[date],
    as_input: set[date],
    force: bool,
    bear: Callable[[Callable[[], None]], None],
) -> Iterator[Update]:
    """All days are fetched in one go, so that requests are few. What has come is published even if some failed."""
    fault = None
    if isinstance(product, Fetched):
        as_input = {day for year in by_year(as_input) for day in product.pending(year)}
        try:
            bear(partial(product.fetch, sorted(own | as_input)))
        except FireOpsError as error:
            fault = error
            own, as_input = (set(product.available(sorted(days))) for days in (own, as_input))
    for year in reversed([year for stretch in stretches(own | as_input) for year in by_year(stretch)]):
        asked, others = [day for day in year if day in own], [day for day in year if day not in own]
        made = []
        for days, anew in ((others, False), (asked, force)):
            made += product.update(owed, anew) if days and (owed := product.owed(days)) else []
        yield Update(product.name, year, made)
    if fault:
        raise fault


def stale(pipeline: Pipeline, published: Days | None = None) -> dict[str, list[date]]:
    """Return the published days that would now come out otherwise, by their own inputs or by earlier ones.

    Each product that has any is a key, and so is each stale layer. Files are not read, so damage is not seen.
    """
    found: dict[str, list[date]] = {}
    for name, entry in products_of(pipeline.region).items():
        product, inputs = getattr(pipeline, name), entry.inputs_in(pipeline.region)
        from_layer = any(source.name in found and not source.daily for source in inputs)
        stale_inputs = {source.name: found[source.name] for source in inputs if found.get(source.name)}
        if isinstance(product, Layer):
            from_days = any(
                product.days_needed(each, ()).intersection(days) for each, days in stale_inputs.items()
            )
            if product.record and (from_layer or from_days or product.is_stale()):
                found[name] = []
            continue
        days = sorted(pipeline.store.days(name) if published is None else published.get(name, ()))
        own = set(days) if from_layer else {day for year in by_year(days) for day in _stale_in(product, year)}
        for source, changed in stale_inputs.items():
            for day in days:
                index = bisect_left(changed, product.first_day_needed(source, day))
                if index < len(changed) and changed[index] <= day:
                    own.add(day)
        found |= {name: sorted(own)} if own else {}
    return found


def _stale_in(product: Daily, days: list[date]) -> list[date]:
    try:
        return product.stale(days)
    except FireOpsError:  # what could not be made now, as without a champion, is not current either
        return days


def behind_inputs(pipeline: Pipeline, name: str, days: list[date]) -> list[date]:
    """Return those days of a product that rest on a file or setting which has changed since a run last read it.

    A source that cannot be read shows no change, and a day of forecast says itself that it is one.
    """
    first = date.max
    for each, needed in with_inputs(pipeline, {name: days}).items():
        product = getattr(pipeline, each)
        if isinstance(product, Layer) and product.has_changed_inputs():
            return days
        if isinstance(product, Fetched):
            observed = [
                day for day, r in product.records(needed).items() if r.provenance["status"] != "forecast"
            ]
            for year in by_year(observed):
                with suppress(FireOpsError):
                    first = min([first, *product.stale(year)])
    # The reference years are in every day's normals.
    return (
        days
        if first.year <= pipeline.region.dates.reference_years[1]
        else [day for day in days if day >= first]
    )


def revised_days(pipeline: Pipeline, issue_day: date) -> list[date]:
    """Return the days from the first mapped one whose source has changed up to the newest.

    Later days are among them because the drought codes carry a change forward.
    """
    recent = between(max(pipeline.region.dates.first_day, issue_day - REVISION_HORIZON), issue_day)
    mapped, revised = list(pipeline.feature_grid.records(recent)), []
    # The night has told of a faulty source, which must not hold up the others.
    with suppress(FireOpsError):  # a revision that was cut short leaves features behind their weather
        revised += pipeline.feature_grid.outdated(mapped)
    for name in products_of(pipeline.region):
        if isinstance(product := getattr(pipeline, name), Fetched):
            with suppress(FireOpsError):  # data that comes late counts too, as when CEMS resumes
                revised += product.outdated(
                    list(product.origins(sorted({*product.records(recent), *mapped})))
                )
    return between(min(revised), max(pipeline.weather.records(recent), default=issue_day)) if revised else []
