"""MLflow records where files lie by absolute path. A home's own database has to follow the home."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}
"""MLflow has no call that changes these columns."""
_ARTIFACTS = re.compile(r"^file://.*/mlflow/artifacts(?=/[a-z][a-z0-9_]*_[a-z]+(/|$))")


def point_at(home: Path, database: Path) -> None:
    """Make a database name the models' files as they lie in a home. One that does so already is only read."""
    artifacts = (home / "mlflow" / "artifacts").as_uri()
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        for table in tables & LOCATIONS.keys():
            column = LOCATIONS[table]
            for row, old in connection.execute(f"SELECT rowid, {column} FROM {table}").fetchall():
                if old and (new := _ARTIFACTS.sub(artifacts, old)) != old:
                    connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (new, row))
