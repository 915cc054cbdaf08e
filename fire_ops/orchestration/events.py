"""Tell Dagster what the store holds, and nothing else.

Dagster would mark all days of a run's range alike, published or not. So steps give it no output, and report each day
with the store's own fingerprint as its data version. Dagster then calls a day unsynced only if an input really changed.
"""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

import dagster as dg

from fire_ops.errors import FireOpsError, going_on
from fire_ops.orchestration.event_log import FOR_EACH_DAY, batched
from fire_ops.orchestration.graph import Graph
from fire_ops.products.catalog import Pipeline
from fire_ops.products.plan import Update
from fire_ops.store import Record, checksum, fingerprint

DATA_VERSION, INPUT_VERSION = "dagster/data_version", "dagster/input_data_version"
NO_VERSION = "INITIAL"
"""Dagster's own word for that of an asset without events."""
log = logging.getLogger(__name__)


def version_of(record: Record) -> str:
    """Return the data version of a day or a layer, which changes only with its content."""
    return checksum(record.digest.encode())


class Reporter:
    """Makes the events of one run, or of one look at the store."""

    def __init__(self, graph: Graph, pipeline: Pipeline, instance: dg.DagsterInstance) -> None:
        self.graph, self.pipeline, self.instance = graph, pipeline, instance

    def of_update(
        self, update: Update, owed: Collection[date] = (), own: Collection[date] = ()
    ) -> Iterator[dg.AssetMaterialization]:
        """Report what was made, the days that the run `owed`, and those of its `own` that Dagster has not heard of."""
        name, key, entry = update.name, self.graph.keys[update.name], self.graph.products[update.name]
        for kind in self.graph.models.keys() & entry.kinds:
            with suppress(FireOpsError):  # a night goes on without MLflow
                yield from self.of_champion(kind)
        if not entry.daily:
            if record := getattr(self.pipeline, name).record:
                folder = dg.MetadataValue.path(f"{self.pipeline.store.url}/{name}")
                about: dict[str, Any] = {"recomputed": bool(update.made), "folder": folder}
                yield dg.AssetMaterialization(
                    key,
                    metadata=about,
                    tags=self._inputs(self.graph.parents(entry)) | _own_tags(version_of(record)),
                )
            return
        made, known = set(update.made or ()), self.instance.get_materialized_partitions(key)  # type: ignore[arg-type]
        days = [
            day for day in update.days if day in made or day in owed or (day in own and str(day) not in known)
        ]
        yield from self.of_days(name, days, made)

    def of_days(
        self, name: str, days: list[date], made: Collection[date] = ()
    ) -> Iterator[dg.AssetMaterialization]:
        """Report those of the days that are published. The last one shows its map."""
        records = self.pipeline.store.records(name, days)
        inputs = self._inputs(self.graph.parents(self.graph.products[name])) if records else {}
        last = max(records, default=None)
        with batched(self.instance):
            for day, record in records.items():
                about = {**record.provenance, "recomputed": day in made}
                about |= self._preview(name, day) if day == last else {}
                yield dg.AssetMaterialization(
                    self.graph.keys[name], None, about, str(day), inputs | _own_tags(version_of(record))
                )

    def of_champion(self, kind: str) -> Iterator[dg.AssetMaterialization]:
        """Report the champion, if it is not the one that Dagster knows."""
        key, champion = self.graph.key(f"{kind}_champion"), self.pipeline.registry.champion(kind)
        version = f"{champion.number}-{champion.checksum[:16]}" if champion else NO_VERSION
        if version != self._latest(key)[0]:
            about = {"version": champion.number if champion else "withdrawn", "recomputed": False}
            yield dg.AssetMaterialization(key, metadata=about, tags={DATA_VERSION: version})

    def has_reported(self, name: str, days: list[date]) -> bool:
        """Tell whether Dagster shows a layer, or all these days, as the store holds them and with today's inputs."""
        entry, key, storage = (
            self.graph.products[name],
            self.graph.keys[name],
            self.instance.event_log_storage,
        )
        if any(list(self.of_champion(kind)) for kind in self.graph.models.keys() & entry.kinds):
            return False
        if not entry.daily:
            record = getattr(self.pipeline, name).record
            return bool(record) and self._latest(key)[0] == version_of(record)
        partitions, records = list(map(str, days)), self.pipeline.store.records(name, days)
        materialized = dg.DagsterEventType.ASSET_MATERIALIZATION
        shown = storage.get_latest_tags_by_partition(key, materialized, [DATA_VERSION], partitions)
        held = {str(day): {DATA_VERSION: version_of(record)} for day, record in records.items()}
        if len(held) < len(days) or shown != held:
            return False
        # A day that a later run planned and did not report shows as failed, or as in progress.
        planned, reported = (storage.get_latest_storage_id_by_partition(key, kind) for kind in FOR_EACH_DAY)
        if any(planned.get(day, 0) > reported[day] for day in partitions):
            return False
        # One that was reported before a layer or a champion changed shows as unsynced, even if it stayed the same.
        (oldest,) = self._last_events(key, [min(partitions, key=reported.__getitem__)]).values()
        daily = [self.graph.keys[each.name] for each in entry.inputs_in(self.pipeline.region) if each.daily]
        inputs = self._inputs([parent for parent in self.graph.parents(entry) if parent not in daily])
        return all(
            (oldest.tags or {}).get(tag) == inputs[tag] for tag in inputs if tag.startswith(INPUT_VERSION)
        )

    def after_failure(self, names: Collection[str], days: list[date]) -> None:
        """Put right the days of a run that failed or was cancelled: Dagster takes them all for failed or missing."""
        for name in names:
            key = self.graph.keys[name]
            records: Mapping[Any, Record] = self.pipeline.store.records(
                name, days if self.graph.products[name].daily else [None]
            )
            last = self._last_events(key, [str(day) for day in records if day])
            unheard = []
            for day in sorted(records.keys() - set(self.pipeline.store.damaged(name, records))):
                event = last.get(day and str(day))
                if event and (event.tags or {}).get(DATA_VERSION) == version_of(records[day]):
                    self.instance.report_runless_asset_event(event)  # as it was, and so as stale as it was
                elif day:
                    unheard.append(day)
            for event in self.of_days(name, unheard, unheard):
                self.instance.report_runless_asset_event(event)

    def tags(self, parents: list[dg.AssetKey], content: Mapping[str, Any]) -> dict[str, str]:
        """Return the tags of an event that has no record: its data version, and its inputs' as Dagster knows them."""
        return self._inputs(parents) | _own_tags(fingerprint(repr(content)))

    def _inputs(self, parents: list[dg.AssetKey]) -> dict[str, str]:
        tags = {}
        for key in parents:
            version, event_id = self._latest(key)
            tags[f"{INPUT_VERSION}/{key.to_user_string()}"] = version
            tags[f"dagster/input_event_pointer/{key.to_user_string()}"] = str(event_id or "NULL")
        return tags

    def _latest(self, key: dg.AssetKey) -> tuple[str, int | None]:
        """Return an asset's newest data version, and the number of its event."""
        for found in self.instance.fetch_materializations(key, limit=1).records:
            tags = found.asset_materialization and found.asset_materialization.tags
            return (tags or {}).get(DATA_VERSION, NO_VERSION), found.storage_id
        return NO_VERSION, None

    def _last_events(
        self, key: dg.AssetKey, partitions: list[str]
    ) -> dict[str | None, dg.AssetMaterialization]:
        events: dict[str | None, dg.AssetMaterialization] = {}
        cursor, wanted = None, max(len(partitions), 1)
        while len(events) < wanted:
            page = self.instance.fetch_materializations(
                dg.AssetRecordsFilter(key, asset_partitions=partitions or None), limit=wanted, cursor=cursor
            )
            for found in page.records:
                events.setdefault(found.partition_key, found.asset_materialization)  # type: ignore[arg-type]
            if not page.has_more:
                break
            cursor = page.cursor
        return events

    def _preview(self, name: str, day: date) -> dict[str, Any]:
        with going_on(log.warning):
            if shown := getattr(self.pipeline, name).classes(day):
                from fire_ops.reports.maps import preview  # Matplotlib takes a second to import

                (classes, levels), title = shown, f"{self.pipeline.region.display_name}, {day}"
                image, shares = preview(self.pipeline.grid, classes, levels, title)
                return {"map": dg.MetadataValue.md(image), **shares}
        return {}


def _own_tags(version: str) -> dict[str, str]:
    return {
        DATA_VERSION: version,
        "dagster/code_version": "store",
        "dagster/data_version_is_user_provided": "true",
    }
