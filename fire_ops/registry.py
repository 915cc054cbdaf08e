"""The only importer of MLflow: log, register, promote and load a region's models.

A version is a folder of plain files behind MLflow's pyfunc interface. Nothing is ever pickled.
"""

import logging
import pkgutil
import tempfile
from collections.abc import Mapping
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import mlflow
import pandas as pd
from mlflow.exceptions import MlflowException

from fire_ops import home
from fire_ops.errors import FireOpsError

CHAMPION, CHALLENGER = "champion", "challenger"
MODEL_CLASSES = {"occurrence": "fire_ops.occurrence.model:OccurrenceModel"}

logging.getLogger("mlflow").setLevel(logging.ERROR)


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

    def __init__(self, region_name: str) -> None:
        self.region_name, self.uri = region_name, home.mlflow_uri()
        mlflow.set_tracking_uri(self.uri)
        mlflow.set_registry_uri(self.uri)
        self.client = mlflow.MlflowClient()

    def name_of(self, kind: str) -> str:
        return f"{self.region_name}_{kind}"

    def register(
        self,
        kind: str,
        model: Model,
        example: pd.DataFrame,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, float],
        description: str,
        tags: Mapping[str, str],
    ) -> Version:
        """Log a run and register its model as the challenger. The champion stays where it is."""
        name = self.name_of(kind)
        signature = mlflow.models.infer_signature(example, model.predict(example))
        run = mlflow.start_run(experiment_id=self._experiment(name), tags=dict(tags), description=description)
        with run, tempfile.TemporaryDirectory() as scratch:
            mlflow.log_params(dict(parameters))
            folder = Path(scratch, kind)
            folder.mkdir()
            model.save(folder)
            logged = mlflow.pyfunc.log_model(
                name=kind,
                loader_module=__name__,
                data_path=str(folder),
                signature=signature,
                pip_requirements=[f"fire-ops=={installed_version('fire-ops')}"],
            )
            mlflow.log_metrics(dict(metrics), model_id=logged.model_id)
            number = mlflow.register_model(logged.model_uri, name, tags=dict(tags)).version
        self.client.update_model_version(name, number, description)
        self.client.set_registered_model_alias(name, CHALLENGER, number)
        return Version(kind, name, int(number), run.info.run_id)

    def champion(self, kind: str) -> Version | None:
        name = self.name_of(kind)
        try:
            number = self.client.get_registered_model(name).aliases.get(CHAMPION)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise FireOpsError(
                f"MLflow does not answer ({error.error_code}): check MLFLOW_TRACKING_URI."
            ) from error
        return self.version(kind, int(number)) if number else None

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
        except MlflowException:
            known = sorted(
                int(each.version) for each in self.client.search_model_versions(f"name = '{name}'")
            )
            fix = f"choose from {', '.join(map(str, known))}" if known else "train one first"
            raise FireOpsError(f"{name} has no version {number}: {fix}.") from None

    def promote(self, version: Version) -> None:
        self.client.set_registered_model_alias(version.name, CHAMPION, str(version.number))
        if str(self.client.get_registered_model(version.name).aliases.get(CHALLENGER)) == str(version.number):
            self.client.delete_registered_model_alias(version.name, CHALLENGER)

    def load(self, version: Version) -> Any:
        """Read a version's files with our own code, whatever loader the registry's entry names."""
        with tempfile.TemporaryDirectory() as scratch:
            try:
                folder = mlflow.artifacts.download_artifacts(
                    f"models:/{version.name}/{version.number}", dst_path=scratch
                )
                return _load_pyfunc(str(Path(folder, "data", version.kind)))
            except (MlflowException, OSError, ValueError) as error:
                raise FireOpsError(
                    f"Cannot load {version.name} version {version.number} ({str(error).splitlines()[0]}): "
                    "restore its files, or promote another version."
                ) from error

    def _experiment(self, name: str) -> str:
        if experiment := self.client.get_experiment_by_name(name):
            return experiment.experiment_id
        # A server keeps artifacts itself. Without one, MLflow would put them in the working directory.
        served = self.uri.startswith("http")
        location = None if served else home.folder("mlflow", "artifacts", name).as_uri()
        return self.client.create_experiment(
            name, location, {"mlflow.experimentKind": "custom_model_development"}
        )


def _load_pyfunc(data_path: str) -> Any:
    """The entry point by which `mlflow.pyfunc.load_model` reads a version."""
    folder = Path(data_path)
    return pkgutil.resolve_name(MODEL_CLASSES[folder.name]).load(folder)
