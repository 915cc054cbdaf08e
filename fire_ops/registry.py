"""The only importer of MLflow: log, register, promote and load a region's models.

A version is a folder of plain files behind MLflow's pyfunc interface. Nothing is ever pickled.
"""

import json
import logging
import os
import pkgutil
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import mlflow
import pandas as pd
import sqlalchemy
from mlflow.exceptions import MlflowException
from mlflow.types import ColSpec, Schema
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request
from sqlalchemy.exc import SQLAlchemyError

from fire_ops import home
from fire_ops.errors import FireOpsError

CHAMPION, CHALLENGER = "champion", "challenger"
MODEL_CLASSES = {
    "occurrence": "fire_ops.occurrence.model:OccurrenceModel",
    "lightning": "fire_ops.products.lightning:LightningVersion",
}
PATIENCE_S = 3
_FAULTS = (MlflowException, SQLAlchemyError, OSError)

logging.getLogger("mlflow").setLevel(logging.ERROR)
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
# By default, MLflow tries a dead server for four minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")


class Model(Protocol):
    def save(self, folder: Path) -> None: ...

    def predict(self, table: pd.DataFrame) -> pd.DataFrame: ...


class Version(NamedTuple):
    kind: str
    name: str
    number: int
    run_id: str


class Registry:
    """The models of one region, at `MLFLOW_TRACKING_URI` or else in a SQLite file under the home folder."""

    def __init__(self, region_name: str, nightly: bool = False) -> None:
        """Without MLflow, a `nightly` registry serves the last champion that loaded, and adds to `notices`."""
        self.region_name, self.nightly, self.uri = region_name, nightly, home.mlflow_uri()
        self.notices: list[str] = []
        mlflow.set_tracking_uri(self.uri)
        mlflow.set_registry_uri(self.uri)
        self._champions: set[Version] = set()
        self._client = None
        with suppress(*_FAULTS):
            _knock(self.uri)
            self._client = mlflow.MlflowClient()

    @property
    def client(self) -> mlflow.MlflowClient:
        if self._client is None:
            raise FireOpsError("MLflow does not answer: start it, or correct MLFLOW_TRACKING_URI.")
        return self._client

    def name_of(self, kind: str) -> str:
        return f"{self.region_name}_{kind}"

    def register(
        self,
        kind: str,
        model: Model,
        example: pd.DataFrame,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, float],
        tags: Mapping[str, str],
    ) -> Version:
        """Log a run and register its model, as yet without an alias."""
        name = self.name_of(kind)
        # A signature of doubles takes both widths of float.
        example = example.astype(dict.fromkeys(example.select_dtypes("float32"), "float64"))
        signature = mlflow.models.ModelSignature(_schema(example), _schema(model.predict(example)))
        with _answering(), tempfile.TemporaryDirectory() as scratch:
            with mlflow.start_run(experiment_id=self._experiment(name), tags=dict(tags)) as run:
                mlflow.log_params(dict(parameters))
                folder = Path(scratch, kind)
                folder.mkdir()
                model.save(folder)
                logged = mlflow.pyfunc.log_model(
                    name=kind,
                    loader_module=__name__,
                    data_path=str(folder),
                    signature=signature,
                    input_example=example.head(3),
                    pip_requirements=[f"fire-ops=={installed_version('fire-ops')}"],
                )
                mlflow.log_metrics(dict(metrics), model_id=logged.model_id)
            if not self._registered(kind):
                self.client.create_registered_model(name)
            number = self.client.create_model_version(
                name, logged.model_uri, run.info.run_id, dict(tags), model_id=logged.model_id
            ).version
        return Version(kind, name, int(number), run.info.run_id)

    def present(
        self, version: Version, description: str, tags: Mapping[str, str], files: Mapping[str, bytes]
    ) -> None:
        """Add what a reviewer needs, and make the version the challenger. The champion stays where it is."""
        name, number = version.name, str(version.number)
        with _answering(), tempfile.TemporaryDirectory() as scratch:
            for file, content in files.items():
                Path(scratch, file).write_bytes(content)
            self.client.log_artifacts(version.run_id, scratch)
            self.client.set_tag(version.run_id, "mlflow.note.content", description)
            self.client.update_model_version(name, number, description)
            for key, value in tags.items():
                self.client.set_model_version_tag(name, number, key, value)
            self.client.set_registered_model_alias(name, CHALLENGER, number)

    def page_of(self, version: Version, file: str) -> str:
        """Return where MLflow's UI shows one of the files from `present`, relative to any of its pages."""
        with _answering():
            experiment = self.client.get_run(version.run_id).info.experiment_id
        return f"#/experiments/{experiment}/runs/{version.run_id}/artifacts/{file}"

    def file_of(self, version: Version, file: str) -> bytes | None:
        with suppress(*_FAULTS), tempfile.TemporaryDirectory() as scratch:
            return Path(self.client.download_artifacts(version.run_id, file, scratch)).read_bytes()
        return None

    def tags(self, kind: str) -> dict[int, dict[str, str]]:
        """Return the tags of each version."""
        with _answering():
            found = self.client.search_model_versions(f"name = '{self.name_of(kind)}'")
        return {int(each.version): each.tags for each in found}

    def champion(self, kind: str) -> Version | None:
        try:
            registered = self._registered(kind)
            if not (number := registered and registered.aliases.get(CHAMPION)):
                self._copy(kind).unlink(missing_ok=True)  # a champion that was withdrawn must not come back
                return None
            self._champions.add(champion := self.version(kind, int(number)))
        except FireOpsError:
            if not (self.nightly and (kept := self._kept(kind))):
                raise
            self._notify(kept)
            return kept
        return champion

    def require_champion(self, kind: str) -> Version:
        if champion := self.champion(kind):
            return champion
        raise FireOpsError(
            f"{self.name_of(kind)} has no champion: run `fire-ops train --until YEAR --promote`, "
            f"or `fire-ops promote {kind} VERSION`."
        )

    def version(self, kind: str, number: int) -> Version:
        name = self.name_of(kind)
        try:
            return Version(kind, name, number, self.client.get_model_version(name, str(number)).run_id or "")
        except _FAULTS:
            known = sorted(self.tags(kind))
            fix = f"choose from {', '.join(map(str, known))}" if known else "train one first"
            raise FireOpsError(f"{name} has no version {number}: {fix}.") from None

    def promote(self, version: Version) -> None:
        with _answering():
            self.client.set_registered_model_alias(version.name, CHAMPION, str(version.number))
            if str(self._registered(version.kind).aliases.get(CHALLENGER)) == str(version.number):
                self.client.delete_registered_model_alias(version.name, CHALLENGER)
        self._champions.add(version)
        self.load(version)  # and so keep a copy

    def load(self, version: Version) -> Any:
        """Read a version's files with our own code, whatever loader the registry's entry names."""
        with tempfile.TemporaryDirectory() as scratch:
            try:
                folder = self._fetch(version, Path(scratch))
                model = _load_pyfunc(str(folder))
            except Exception as error:  # each library has its own error for a damaged file
                reason = str(error).partition("\n")[0] or type(error).__name__
                raise FireOpsError(
                    f"Cannot load {version.name} version {version.number} ({reason}): "
                    "restore its files, or promote another version."
                ) from error
            if version in self._champions and self._kept(version.kind) != version:
                self._keep(version, folder)
            return model

    def _fetch(self, version: Version, scratch: Path) -> Path:
        try:
            source = self.client.get_model_version_download_uri(version.name, str(version.number))
            folder = mlflow.artifacts.download_artifacts(source, dst_path=str(scratch))
            return Path(folder, "data", version.kind)
        except (FireOpsError, *_FAULTS):
            if not (self.nightly and self._kept(version.kind) == version):
                raise
        self._notify(version)
        shutil.unpack_archive(self._copy(version.kind), scratch / version.kind)
        return scratch / version.kind

    def _copy(self, kind: str) -> Path:
        return home.folder("champions") / f"{self.name_of(kind)}.zip"

    def _keep(self, version: Version, folder: Path) -> None:
        draft = self._copy(version.kind).with_suffix(f".{os.getpid()}.part")
        with zipfile.ZipFile(draft, "w") as archive:
            archive.comment = json.dumps(version).encode()
            for path in folder.rglob("*"):
                archive.write(path, path.relative_to(folder))
        draft.replace(self._copy(version.kind))

    def _kept(self, kind: str) -> Version | None:
        with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(self._copy(kind)) as archive:
            return Version(*json.loads(archive.comment))
        return None

    def _notify(self, version: Version) -> None:
        notice = (
            f"MLflow did not deliver the champion, so this run used its copy of {version.name} version "
            f"{version.number}: check MLflow."
        )
        if notice not in self.notices:
            self.notices.append(notice)

    def _registered(self, kind: str) -> Any:
        with _answering():
            try:
                return self.client.get_registered_model(self.name_of(kind))
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
        return None

    def _experiment(self, name: str) -> str:
        if experiment := self.client.get_experiment_by_name(name):
            return experiment.experiment_id
        # A server keeps artifacts itself. Without one, MLflow would put them in the working directory.
        served = self.uri.startswith("http")
        location = None if served else home.folder("mlflow", "artifacts", name).as_uri()
        return self.client.create_experiment(
            name, location, {"mlflow.experimentKind": "custom_model_development"}
        )


def _knock(uri: str) -> None:
    """Raise within seconds if nothing answers: MLflow's own patience lasts for minutes."""
    if uri.startswith("http"):
        http_request(get_default_host_creds(uri), "/health", "GET", max_retries=1, timeout=PATIENCE_S)
    elif uri.startswith(("postgresql", "mysql")):
        sqlalchemy.create_engine(uri, connect_args={"connect_timeout": PATIENCE_S}).connect().close()


@contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        cause = getattr(error, "error_code", type(error).__name__)  # its text may hold the URI's password
        raise FireOpsError(f"MLflow failed ({cause}): check its log and MLFLOW_TRACKING_URI.") from error


def _schema(table: pd.DataFrame) -> Schema:
    """State whole numbers outright: MLflow warns of each one that it infers."""
    whole = table.select_dtypes("integer").dtypes
    inferred = mlflow.models.infer_signature(table.drop(columns=whole.index)).inputs.input_dict()
    stated = {name: ColSpec("long" if kind.itemsize > 4 else "integer", name) for name, kind in whole.items()}
    return Schema([(inferred | stated)[name] for name in table])


def _load_pyfunc(data_path: str) -> Any:
    """The entry point by which `mlflow.pyfunc.load_model` reads a version."""
    folder = Path(data_path)
    return pkgutil.resolve_name(MODEL_CLASSES[folder.name]).load(folder)
