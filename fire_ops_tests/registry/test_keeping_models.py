"""Models outlast a move of their home and a wrong registry, and give nothing away."""

import json
import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from scipy.spatial import KDTree

from fire_ops import home
from fire_ops.lightning.variables import positions_km
from fire_ops.products.catalog import Pipeline
from fire_ops.registry import Registry
from fire_ops.training import review
from fire_ops_tests.homes import TODAY, fire_ops, use_home

NAME = "demo_occurrence"


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("named", [False, True], ids=["by default", "named in the environment"])
def test_a_moved_home_loads_its_champions_and_shows_their_cards(island, tmp_path, monkeypatch, named):
    before = Registry("demo").champion("occurrence")
    shutil.rmtree(home.home() / "champions")
    old, new = home.home(), tmp_path / "mlflow" / "artifacts" / "año nuevo"
    new.parent.mkdir(parents=True)
    old.rename(new)
    use_home(monkeypatch, new)
    if named:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{new}/mlflow/mlflow.db")

    registry = Registry("demo")

    assert registry.champion("occurrence") == before
    assert registry.load(before).facts.utc_offset_hours == -1
    assert b"SHAP" in registry.file_of(before, review.CARD_FILE)
    assert not old.exists()
    old.mkdir()  # for the fixture to remove


@pytest.mark.long
def test_training_in_a_copied_home_leaves_the_original_alone(island, island_home):
    original = files_of(island_home / "mlflow")

    fire_ops("train", "lightning", "--until", 2024)

    assert files_of(island_home / "mlflow") == original
    client = Registry("demo").client
    for number in "12":
        source = client.get_model_version_download_uri("demo_lightning", number)
        assert Path(unquote(source).removeprefix("file://")).is_relative_to(home.home())


@pytest.mark.parametrize("has_the_name", [False, True])
def test_a_night_outlasts_a_wrong_registry(island, tmp_path, monkeypatch, has_the_name):
    champion = Registry("demo").champion("occurrence")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/other.db")
    if has_the_name:
        Registry("demo").client.create_registered_model(NAME)
        Registry("demo").client.create_model_version(NAME, str(tmp_path))
    assert Registry("demo").champion("occurrence") is None

    night = Pipeline(island, TODAY)

    assert night.fire_risk.update([TODAY], force=True) == [TODAY]
    assert night.fire_risk.champion == champion
    assert ["its copy of demo_occurrence version 1" in notice for notice in night.registry.notices] == [True]


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda client: client.delete_registered_model_alias(NAME, "champion"),
        lambda client: client.delete_model_version(NAME, "1"),
        lambda client: client.delete_registered_model(NAME),
    ],
    ids=["alias", "version", "model"],
)
def test_a_night_obeys_a_reviewer_who_deletes_the(island, withdraw):
    night = Registry("demo", nightly=True)
    withdraw(night.client)
    assert (night.champion("occurrence"), night.notices) == (None, [])
    assert not (home.home() / "champions" / f"{NAME}.zip").exists()


@pytest.mark.long
def test_a_new_version_holds_no_exact_place_and_asks_no_index_for_fire_ops(island, monkeypatch):
    drawn, scatter = [], Axes.scatter
    monkeypatch.setattr(
        Axes, "scatter", lambda axes, x, *rest, **kw: drawn.extend(x) or scatter(axes, x, *rest, **kw)
    )
    shutil.rmtree(artifacts := home.home() / "mlflow" / "artifacts" / "demo_lightning")
    records = pd.concat(map(pd.read_csv, (home.home() / "demo").glob("lightning_*.csv")))
    exact = set(records["longitude"]) - set(records["longitude"].round(1))

    fire_ops("train", "lightning", "--until", 2024)

    (model,) = artifacts.glob("models/*/artifacts")
    example = pd.read_json(model / "input_example.json", orient="split")
    assert len(example) == 3
    assert not exact & {*example["longitude"], *drawn}
    assert "longitude" not in pd.read_parquet(*artifacts.glob(f"*/artifacts/{review.SAMPLE_FILE}"))
    kept_km = json.loads((model / "data/lightning/lightning.json").read_text())["support"]["places_km"]
    assert np.median(KDTree(kept_km).query(positions_km(records))[0]) > 2
    for name in ("requirements.txt", "conda.yaml"):
        assert "lightgbm" in (needs := (model / name).read_text())
        assert "fire-ops" not in needs
