"""A region's registered models."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import requires
from pathlib import Path
from typing import Any, NamedTuple

import mlflow
import pandas as pd
from mlflow.types import ColSpec, Schema

from fire_ops import home
from fire_ops.errors import FireOpsError, OutageError
from fire_ops.registry.connection import FAULTS, answering, connect, unless_absent
from fire_ops.registry.files import KeptChampion, Model, Version, checksum_of, load_folder

CHAMPION, CHALLENGER = "champion", "challenger"
CHECKSUM_TAG = "checksum"


class Logged(NamedTuple):
    """A model whose files are in MLflow, and which is no version yet."""

    kind: str
    experiment_id: str
    run_id: str
    model_id: str
    checksum: str

    def page_of(self, file: str) -> str:
        """Return where MLflow's UI shows one of the run's files, relative to any of its pages."""
        return f"#/experiments/{self.experiment_id}/runs/{self.run_id}/artifacts/{file}"


class Registry:
    """The models of one region, at `MLFLOW_TRACKING_URI` or else in a SQLite file under the home folder."""

    def __init__(self, region_name: str, nightly: bool = False) -> None:
        """Without MLflow, a `nightly` registry serves the last champion that it verified, and adds to `notices`."""
        self.region_name, self.nightly, self.uri = region_name, nightly, home.mlflow_uri()
        self.notices: list[str] = []
        self._champions: set[Version] = set()
        self._client = connect(self.uri)

    @property
    def client(self) -> mlflow.MlflowClient:
        if self._client is None:
            raise OutageError("MLflow does not answer: start it, or correct MLFLOW_TRACKING_URI.")
        return self._client

    def name_of(self, kind: str) -> str:
        return f"{self.region_name}_{kind}"

    def log(
        self,
        kind: str,
        model: Model,
        example: pd.DataFrame,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, float],
        tags: Mapping[str, str],
    ) -> Logged:
        # A signature of doubles takes both widths of float.
        example = example.astype(dict.fromkeys(example.select_dtypes("float32"), "float64"))
        signature = mlflow.models.ModelSignature(_schema(example), _schema(model.predict(example)))
        with (
            answering(),
            tempfile.TemporaryDirectory() as scratch,
            mlflow.start_run(experiment_id=self.experiment(kind), tags=dict(tags)) as run,
        ):
            mlflow.log_params(dict(parameters))
            (folder := Path(scratch, kind)).mkdir()
            model.save(folder)
            logged = mlflow.pyfunc.log_model(
                name=kind,
                loader_module="fire_ops.registry",
                data_path=str(folder),
                signature=signature,
                input_example=example.head(3),
                pip_requirements=_libraries(),
            )
            mlflow.log_metrics(dict(metrics), model_id=logged.model_id)
            return Logged(kind, run.info.experiment_id, run.info.run_id, logged.model_id, checksum_of(folder))

    def reload(self, logged: Logged) -> Any:
        with answering(), tempfile.TemporaryDirectory() as scratch:
            source = self.client.get_logged_model(logged.model_id).artifact_location
            return load_folder(
                Path(mlflow.artifacts.download_artifacts(source, dst_path=scratch), "data", logged.kind)
            )

    def register(
        self, logged: Logged, description: str, tags: Mapping[str, str], files: Mapping[str, bytes]
    ) -> Version:
        """Make a logged model the challenger. The version comes last, so that none lacks its files or its review."""
        name, run_id = self.name_of(logged.kind), logged.run_id
        with answering(), tempfile.TemporaryDirectory() as scratch:
            for file, content in files.items():
                Path(scratch, file).write_bytes(content)
            self.client.log_artifacts(run_id, scratch)
            self.client.set_tag(run_id, "mlflow.note.content", description)
            if not self.registered(logged.kind):
                self.client.create_registered_model(name)
            number = self.client.create_model_version(
                name,
                f"models:/{logged.model_id}",
                run_id,
                {**tags, CHECKSUM_TAG: logged.checksum},
                description=description,
                model_id=logged.model_id,
            ).version
            self.client.set_registered_model_alias(name, CHALLENGER, number)
        return Version(logged.kind, name, int(number), run_id, logged.checksum)

    def file_of(self, version: Version, file: str) -> bytes | None:
        with suppress(*FAULTS), tempfile.TemporaryDirectory() as scratch:
            return Path(self.client.download_artifacts(version.run_id, file, scratch)).read_bytes()
        return None

    def tags(self, kind: str) -> dict[int, dict[str, str]]:
        """Return the tags of each version."""
        with answering():
            found = self.client.search_model_versions(f"name = '{self.name_of(kind)}'")
        return {int(each.version): each.tags for each in found}

    def champion(self, kind: str) -> Version | None:
        """Return the champion. A night takes the kept one if MLflow is away, or has never heard of it."""
        kept = KeptChampion(self.name_of(kind))
        try:
            with self._dispensable():
                registered = self.registered(kind)
                if number := registered and registered.aliases.get(CHAMPION):
                    self._champions.add(champion := self.version(kind, int(number)))
                    return champion
                if (copy := kept.version()) and self._has_known(copy):
                    kept.path.unlink(missing_ok=True)  # a champion that was withdrawn must not come back
                    return None
        except FireOpsError:
            if not (self.nightly and (copy := kept.version())):
                raise
        if not (self.nightly and copy):
            return None
        self._notify(copy)
        return copy

    def require_champion(self, kind: str) -> Version:
        if champion := self.champion(kind):
            return champion
        raise FireOpsError(
            f"{self.name_of(kind)} has no champion: run `fire-ops train --until YEAR --promote`, "
            f"or `fire-ops promote {kind} VERSION`."
        )

    def version(self, kind: str, number: int) -> Version:
        name = self.name_of(kind)
        with self._dispensable():
            with unless_absent():
                found = self.client.get_model_version(name, str(number))
                return Version(kind, name, number, found.run_id or "", found.tags.get(CHECKSUM_TAG, ""))
            known = sorted(self.tags(kind))
        fix = f"choose from {', '.join(map(str, known))}" if known else "train one first"
        raise FireOpsError(f"{name} has no version {number}: {fix}.")

    def promote(self, version: Version) -> None:
        with answering():
            self.client.set_registered_model_alias(version.name, CHAMPION, str(version.number))
            if str(self.registered(version.kind).aliases.get(CHALLENGER)) == str(version.number):
                self.client.delete_registered_model_alias(version.name, CHALLENGER)
        self._champions.add(version)
        self.load(version)  # and so keep a copy

    def load(self, version: Version) -> Any:
        """Read a version's files with our own code, whatever loader the registry's entry names."""
        kept = KeptChampion(version.name)
        with tempfile.TemporaryDirectory() as scratch:
            try:
                folder = self._download(version, Path(scratch, "registry"))
            except FireOpsError:
                if not (self.nightly and kept.version() == version):
                    raise
                self._notify(version)
                folder = kept.unpack(Path(scratch, version.kind))
            try:
                model = load_folder(folder)
            except Exception as error:  # each library has its own error for a file that it cannot read
                raise _unusable(version, str(error).partition("\n")[0] or type(error).__name__) from error
            if version in self._champions and kept.version() != version:
                kept.keep(version, folder)
            return model

    def registered(self, kind: str) -> Any:
        with unless_absent():
            return self.client.get_registered_model(self.name_of(kind))
        return None

    def experiment(self, kind: str) -> str:
        name = self.name_of(kind)
        if experiment := self.client.get_experiment_by_name(name):
            return experiment.experiment_id
        # A server keeps artifacts itself. Without one, MLflow would put them in the working directory.
        served = self.uri.startswith("http")
        location = None if served else home.folder("mlflow", "artifacts", name).as_uri()
        return self.client.create_experiment(
            name, location, {"mlflow.experimentKind": "custom_model_development"}
        )

    @contextmanager
    def _dispensable(self) -> Iterator[None]:
        """A night does not wait for MLflow: it goes on with its copy, or without the model."""
        try:
            yield
        except OutageError as outage:
            if self.nightly:
                raise FireOpsError(str(outage)) from None
            raise

    def _has_known(self, version: Version) -> bool:
        """Tell a registry in which a reviewer withdrew or deleted a version from an empty or another one."""
        with unless_absent():
            # A deleted version leaves its run, and a run that was purged leaves its version.
            found = self.client.search_model_versions(f"run_id = '{version.run_id}'")
            return bool(found or self.client.get_run(version.run_id))
        return False

    def _download(self, version: Version, scratch: Path) -> Path:
        folder = scratch / "data" / version.kind
        with self._dispensable(), answering():
            source = self.client.get_model_version_download_uri(version.name, str(version.number))
            # Listing tells lost files from a server that fails, which downloading does not.
            if mlflow.artifacts.list_artifacts(f"{source}/data/{version.kind}"):
                mlflow.artifacts.download_artifacts(
                    f"{source}/data/{version.kind}", dst_path=str(folder.parent)
                )
        if checksum_of(folder) != version.checksum:
            raise _unusable(version, "its files are not those that were registered")
        return folder

    def _notify(self, version: Version) -> None:
        notice = (
            f"MLflow did not deliver the champion, so this run used its copy of {version.name} version "
            f"{version.number}: check MLflow and MLFLOW_TRACKING_URI."
        )
        if notice not in self.notices:
            self.notices.append(notice)


def _unusable(version: Version, reason: str) -> FireOpsError:
    return FireOpsError(
        f"Cannot load {version.name} version {version.number} ({reason}): "
        "restore its files, or promote another version."
    )


def _libraries() -> list[str]:
    """Return what fire_ops needs, but not fire_ops itself: on the public index, that name is not ours."""
    return [requirement for requirement in requires("fire-ops") or () if "extra ==" not in requirement]


def _schema(table: pd.DataFrame) -> Schema:
    """State whole numbers outright: MLflow warns of each one that it infers."""
    whole = table.select_dtypes("integer").dtypes
    inferred = mlflow.models.infer_signature(table.drop(columns=whole.index)).inputs.input_dict()
    stated = {name: ColSpec("long" if kind.itemsize > 4 else "integer", name) for name, kind in whole.items()}
    return Schema([(inferred | stated)[name] for name in table])
