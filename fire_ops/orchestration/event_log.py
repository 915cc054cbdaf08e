"""Keep Dagster's SQLite event log open for the length of a run.

Dagster opens, syncs and closes two database files for every partition of every asset, which takes longer than
making the day. Open connections write the same rows three times as fast. They also hide new events from the
UI's live log until they close, so only runs from the command line use them.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage

BUSY_TIMEOUT_S = 60


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    """Reuse the connections to a SQLite event log within the block."""
    storage = instance.event_log_storage
    with ExitStack() as cleanup:
        if isinstance(storage, SqliteEventLogStorage):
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

            def connect(shard: str) -> AbstractContextManager[sqlalchemy.Connection]:
                return engine(shard).begin()

            vars(storage)["_connect"] = connect
            cleanup.callback(vars(storage).pop, "_connect")
        yield
