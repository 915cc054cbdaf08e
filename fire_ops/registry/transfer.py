"""Copy a region's models from a home folder's own registry into the one in use."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import mlflow
from mlflow.entities import Metric, Param
from mlflow.entities.model_registry import ModelVersion
from mlflow.utils.file_utils import local_file_uri_to_path

from fire_ops.errors import FireOpsError
from fire_ops.registry.connection import answering
from fire_ops.registry.files import checksum_of, kinds
from fire_ops.registry.moving import point_at
from fire_ops.registry.versions import CHECKSUM_TAG, Registry


def copy_models(old_home: Path, registry: Registry) -> Iterator[str]:
    """Copy each version under its own number, with its review, and then the aliases. Yield what was done."""
    if not (database := old_home / "mlflow" / "mlflow.db").exists():
        return
    with tempfile.TemporaryDirectory() as scratch, answering():
        # MLflow writes to a database that it opens, and the old home is to stay as it is.
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as original:
            original.execute("VACUUM INTO ?", [f"{scratch}/mlflow.db"])
        point_at(old_home, Path(scratch, "mlflow.db"))
        old = mlflow.MlflowClient(uri := f"sqlite:///{scratch}/mlflow.db", uri)
        for kind in kinds():
            name, copied = registry.name_of(kind), registry.tags(kind)
            versions = sorted(
                old.search_model_versions(f"name = '{name}'"), key=lambda each: int(each.version)
            )
            theirs = {int(each.version): each.tags[CHECKSUM_TAG] for each in versions}
            if any(copied[number].get(CHECKSUM_TAG) != theirs[number] for number in theirs.keys() & copied):
                raise FireOpsError(
                    f"MLflow has other versions of {name} already: delete or rename that model."
                )
            for version in versions:
                if int(version.version) not in copied:
                    _copy_version(old, version, kind, registry)
            if versions:
                aliases = old.get_registered_model(name).aliases
                for alias in aliases.keys() - registry.registered(kind).aliases.keys():
                    registry.client.set_registered_model_alias(name, alias, str(aliases[alias]))
                yield f"{name}, versions {', '.join(map(str, theirs))}"


def _copy_version(old: mlflow.MlflowClient, version: ModelVersion, kind: str, registry: Registry) -> None:
    new, run = registry.client, old.get_run(str(version.run_id))
    source = old.get_model_version_download_uri(version.name, str(version.version))
    model_files = Path(local_file_uri_to_path(source))
    if checksum_of(model_files / "data" / kind) != version.tags[CHECKSUM_TAG]:
        raise FireOpsError(
            f"{model_files} is damaged: restore it, or delete {version.name} version {version.version}."
        )
    experiment_id = registry.experiment(kind)
    run_id = new.create_run(experiment_id, run.info.start_time, run.data.tags).info.run_id
    metrics = [Metric(key, value, run.info.start_time, 0) for key, value in run.data.metrics.items()]
    new.log_batch(run_id, metrics, [Param(*pair) for pair in run.data.params.items()])
    new.log_artifacts(run_id, local_file_uri_to_path(run.info.artifact_uri))
    model_id = new.create_logged_model(experiment_id, kind, run_id).model_id
    new.log_model_artifacts(model_id, str(model_files))
    new.finalize_logged_model(model_id, "READY")
    new.set_terminated(run_id, end_time=run.info.end_time)

    old_link, new_link = f"{run.info.experiment_id}/runs/{version.run_id}", f"{experiment_id}/runs/{run_id}"
    description = (version.description or "").replace(old_link, new_link)
    new.set_tag(run_id, "mlflow.note.content", description)
    if not registry.registered(kind):
        new.create_registered_model(version.name)
    while True:  # stored days name their version, so the numbers of deleted ones are used up too
        number = new.create_model_version(
            version.name,
            f"models:/{model_id}",
            run_id,
            version.tags,
            description=description,
            model_id=model_id,
        ).version
        if int(number) == int(version.version):
            return
        new.delete_model_version(version.name, str(number))
        if int(number) > int(version.version):
            raise FireOpsError(f"MLflow has used the numbers of {version.name} already: delete that model.")
