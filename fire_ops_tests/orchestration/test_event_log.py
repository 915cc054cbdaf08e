"""The quick ways into Dagster's event log leave what its own does, and the UI's live log follows them."""

import threading
from contextlib import nullcontext

import dagster as dg

from fire_ops.orchestration import event_log

DAYS = [f"2021-01-0{day}" for day in range(1, 6)]
RANGE = {"dagster/asset_partition_range_start": DAYS[0], "dagster/asset_partition_range_end": DAYS[-1]}


def told(folder, batched):
    """Run two assets, the second of which fails after two days, and return all that Dagster then knows."""
    folder.mkdir()
    days = dg.DailyPartitionsDefinition(DAYS[0])

    @dg.multi_asset(specs=[dg.AssetSpec(key, partitions_def=days) for key in "ab"], can_subset=True)
    def both(context: dg.AssetExecutionContext):
        with batched(context.instance):
            for key, day in [*(("a", day) for day in DAYS), ("b", DAYS[0]), ("b", DAYS[1])]:
                yield dg.AssetMaterialization(key, partition=day, tags={"dagster/data_version": key + day})
                if day == DAYS[2]:
                    context.log.info("Halfway")
            raise dg.Failure

    with dg.DagsterInstance.local_temp(str(folder)) as instance:
        run_id = dg.materialize([both], instance=instance, tags=RANGE, raise_on_error=False).run_id
        log = [
            (entry.dagster_event_type, entry.dagster_event and entry.dagster_event.partition)
            for entry in instance.all_logs(run_id)
        ]
        return log, [
            (
                instance.get_status_by_partition(key, DAYS, days),
                instance.get_latest_materialization_event(key).dagster_event.partition,
                [(tags["dagster/data_version"]) for tags in instance.get_event_tags_for_asset(key)],
                [(r.storage_id, r.partition_key) for r in instance.fetch_materializations(key, 9).records],
            )
            for key in map(dg.AssetKey, "ab")
        ]


def test_batches_leave_the_same_log_statuses_and_versions(tmp_path, monkeypatch):
    monkeypatch.delenv("DAGSTER_EVENT_BATCH_SIZE", raising=False)
    own = told(tmp_path / "own", nullcontext)
    event_log.batch_planned_events()

    assert told(tmp_path / "ours", event_log.batched) == own
    assert [status.name for status in own[1][1][0].values()] == 2 * ["MATERIALIZED"] + 3 * ["FAILED"]


def test_the_live_log_shows_an_event_while_the_connections_stay_open(tmp_path):
    writer, ui = (dg.DagsterInstance.local_temp(str(tmp_path)) for _ in range(2))
    run, heard = dg.DagsterRun("job"), threading.Event()
    with writer, ui, event_log.kept_open(writer):
        writer.report_engine_event("Started", run)
        ui.watch_event_logs(run.run_id, None, lambda event, _: event.message == "Later" and heard.set())
        writer.report_engine_event("Later", run)
        assert heard.wait(120)
