"""Dagster's PostgreSQL event log, with a connection that stays open.

Dagster connects anew, more than once, for every partition of every asset, which takes longer than making the day.
"""

from typing import Any, Self

import sqlalchemy
from dagster_postgres import PostgresEventLogStorage


class PooledEventLogStorage(PostgresEventLogStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        storage = cls(config_value["postgres_url"], inst_data=inst_data)
        # The ping replaces a connection that a restart of PostgreSQL has broken.
        storage._engine = sqlalchemy.create_engine(
            storage.postgres_url,
            isolation_level="AUTOCOMMIT",
            pool_size=1,
            max_overflow=-1,
            pool_pre_ping=True,
        )
        return storage

    def dispose(self) -> None:
        super().dispose()
        self._engine.dispose()
