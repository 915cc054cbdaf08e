"""Reach MLflow, or give up within seconds."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
import sqlalchemy
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from sqlalchemy.exc import SQLAlchemyError

from fire_ops import home
from fire_ops.errors import OutageError
from fire_ops.registry.moving import point_at

TIMEOUT_S = 3
FAULTS = (MlflowException, SQLAlchemyError, sqlite3.Error, OSError)

logging.getLogger("mlflow").setLevel(logging.ERROR)
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# By default, MLflow tries a dead server for four minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")


def connect(uri: str) -> mlflow.MlflowClient | None:
    """Return None if nothing answers. MLflow's own retries last for minutes."""
    try:
        mlflow.set_tracking_uri(uri)
        mlflow.set_registry_uri(uri)
        if uri.startswith("http"):
            http_request(get_default_host_creds(uri), "/health", "GET", max_retries=1, timeout=TIMEOUT_S)
        elif uri.startswith(("postgresql", "mysql")):
            sqlalchemy.create_engine(uri, connect_args={"connect_timeout": TIMEOUT_S}).connect().close()
        elif uri.startswith("sqlite"):
            _follow_home(Path(sqlalchemy.make_url(uri).database or ""))
        return mlflow.MlflowClient(uri, uri)
    except (*FAULTS, ValueError, ImportError):  # also a URI that does not parse, or lacks its driver
        return None


def _follow_home(database: Path) -> None:
    """A database outside the home stays as it is: the home that this one was copied from may use it too."""
    if database.is_file() and database.resolve() == (home.home() / "mlflow" / "mlflow.db").resolve():
        point_at(home.home(), database)


@contextmanager
def answering() -> Iterator[None]:
    """Turn MLflow's faults into errors that say what to do."""
    try:
        yield
    except FAULTS as error:
        cause = getattr(error, "error_code", type(error).__name__)  # its text may hold the URI's password
        raise OutageError(
            f"MLflow failed ({cause}): check its log, its database, its artifact store and their free space."
        ) from None


@contextmanager
def unless_absent() -> Iterator[None]:
    """Leave the block if MLflow says that the thing does not exist."""
    with answering():
        try:
            yield
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
