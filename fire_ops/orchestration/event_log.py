"""Write Dagster's SQLite event log on open connections, and many days at a time.

Dagster opens, syncs and closes two database files for every partition of every asset, which takes longer than
making the day. The rows are the same as those that it would write.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log import SqlEventLogStorageTable, SqliteEventLogStorage

BUSY_TIMEOUT_S = 60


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


@contextmanager
def batched(instance: dg.DagsterInstance) -> Iterator[None]:
    """Hold back one asset's materializations until the block ends or another event comes, and write them together."""
    storage, waiting = instance.event_log_storage, list[dg.EventLogEntry]()
    if not isinstance(storage, SqliteEventLogStorage):
        yield
        return

    def flush() -> None:
        events, waiting[:] = waiting[:], []
        if events:
            _store_materializations(storage, events)

    def store_event(event: dg.EventLogEntry) -> None:
        if waiting and _series(event) != _series(waiting[0]):
            flush()
        if event.dagster_event_type == dg.DagsterEventType.ASSET_MATERIALIZATION:
            waiting.append(event)
        else:
            type(storage).store_event(storage, event)

    vars(storage)["store_event"] = store_event
    try:
        yield
    finally:
        vars(storage).pop("store_event", None)
        flush()


def _series(event: dg.EventLogEntry) -> tuple[object, ...]:
    return event.run_id, event.dagster_event_type, event.dagster_event and event.dagster_event.asset_key


def _store_materializations(storage: SqliteEventLogStorage, events: Sequence[dg.EventLogEntry]) -> None:
    """Do for all what Dagster's `store_event` does for each."""
    rows, insert = list(map(storage._event_to_row, events)), SqlEventLogStorageTable.insert()
    with storage.run_connection(events[0].run_id) as connection:
        connection.execute(insert, rows)
    with storage.index_transaction() as connection:
        ids = [connection.execute(insert, row).lastrowid for row in rows]
        storage._store_asset_event_tags(connection, events, ids)
        storage._store_asset_event(connection, events[-1], ids[-1])
