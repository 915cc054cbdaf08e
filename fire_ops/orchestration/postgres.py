"""Dagster's PostgreSQL storages, with connections that stay open and are replaced after a restart.

Dagster connects anew, more than once, for every partition of every asset, which takes longer than making the day.
Its webserver does keep connections, but fails on each one that a restart has broken.
"""

from typing import Any

import dagster_postgres
import sqlalchemy


class _Pooled:
    postgres_url: str
    _engine: sqlalchemy.Engine

    @classmethod
    def from_config_value(cls: Any, inst_data: Any, config_value: Any) -> Any:
        storage = cls(config_value["postgres_url"], inst_data=inst_data)
        storage._pool()
        return storage

    def optimize_for_webserver(self, statement_timeout: int, pool_recycle: int, max_overflow: int) -> None:
        self._pool(options=f"-c statement_timeout={statement_timeout}")

    def _pool(self, **connect_args: str) -> None:
        self._engine.dispose()
        self._engine = sqlalchemy.create_engine(
            self.postgres_url,
            isolation_level="AUTOCOMMIT",
            pool_size=1,
            max_overflow=-1,
            pool_pre_ping=True,
            connect_args=connect_args,
        )


class RunStorage(_Pooled, dagster_postgres.PostgresRunStorage):
    """Dagster's run storage, on kept connections."""


class ScheduleStorage(_Pooled, dagster_postgres.PostgresScheduleStorage):
    """Dagster's schedule storage, on kept connections."""


class EventLogStorage(_Pooled, dagster_postgres.PostgresEventLogStorage):
    """Dagster's event log, on kept connections."""
