"""Write Dagster's SQLite event log on open connections, and many days at a time.

Dagster opens, syncs and closes two database files for every partition of every asset, which takes longer than
making the day. The rows are the same as those that it would write.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import groupby

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log import SqlEventLogStorageTable, SqliteEventLogStorage

BUSY_TIMEOUT_S = 60
BATCH_SIZE = 10_000
FOR_EACH_DAY = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED, dg.DagsterEventType.ASSET_MATERIALIZATION


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    """Reuse the connections to a SQLite event log within the block."""
    storage = instance.event_log_storage
    with ExitStack() as cleanup:
        if isinstance(storage, SqliteEventLogStorage) and "_connect" not in vars(storage):
            connect_afresh = storage._connect

            @cache
            def engine(shard: str) -> sqlalchemy.Engine:
                with connect_afresh(shard):  # creates the tables
                    url = storage.conn_string_for_shard(shard)
                made = sqlalchemy.create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_S})
                # With a write-ahead log, a power cut can then lose the last events but not damage the file.
                sqlalchemy.event.listen(
                    made, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=NORMAL")
                )
                cleanup.callback(made.dispose)
                return made

            @contextmanager
            def connect(shard: str) -> Iterator[sqlalchemy.Connection]:
                with engine(shard).begin() as connection:
                    yield connection
                # The UI's live log watches this file, and an open connection writes only to the one beside it.
                os.utime(storage.path_for_shard(shard))

            vars(storage)["_connect"] = connect
            cleanup.callback(vars(storage).pop, "_connect")
        yield


def batch_planned_events() -> None:
    """In this process, write a new run's plan, which has an event for each asset and day, in batches."""
    os.environ.setdefault("DAGSTER_EVENT_BATCH_SIZE", str(BATCH_SIZE))
    SqliteEventLogStorage.store_event_batch = _store_batch  # type: ignore[method-assign,assignment]


@contextmanager
def batched(instance: dg.DagsterInstance) -> Iterator[None]:
    """Hold back materializations until the block ends or another event comes, and write them together."""
    storage, waiting = instance.event_log_storage, list[dg.EventLogEntry]()
    if not isinstance(storage, SqliteEventLogStorage):
        yield
        return

    def flush() -> None:
        events, waiting[:] = waiting[:], []
        _store_batch(storage, events)

    def store_event(event: dg.EventLogEntry) -> None:
        waiting.append(event)
        if event.dagster_event_type not in FOR_EACH_DAY:
            flush()

    vars(storage)["store_event"] = store_event
    try:
        yield
    finally:
        vars(storage).pop("store_event", None)
        flush()


def _store_batch(storage: SqliteEventLogStorage, events: Sequence[dg.EventLogEntry]) -> None:
    """Do for each stretch of one asset's days at once what Dagster's `store_event` does for each day."""
    for (run_id, kind, _), stretch in groupby(events, _run_kind_and_asset):
        if kind not in FOR_EACH_DAY:
            for event in stretch:
                SqliteEventLogStorage.store_event(storage, event)
            continue
        days, insert = list(stretch), SqlEventLogStorageTable.insert()
        rows = list(map(storage._event_to_row, days))
        with storage.run_connection(run_id) as connection:
            connection.execute(insert, rows)
        with storage.index_transaction() as connection:
            # SQLite numbers rows in the order of their insertion, but may return them in any.
            ids = sorted(connection.scalars(insert.returning(SqlEventLogStorageTable.c.id), rows))
            storage._store_asset_event_tags(connection, days, ids)
            storage._store_asset_event(connection, days[-1], ids[-1])


def _run_kind_and_asset(event: dg.EventLogEntry) -> tuple[str, object, object]:
    return event.run_id, event.dagster_event_type, event.dagster_event and event.dagster_event.asset_key
