"""What a released version stored opens whole. Each format version's commit builds a home with its own code."""

import io
import os
import subprocess
import sys
import tarfile

import pytest
import xarray as xr

from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY
from fire_ops_tests.bulletin.cases import Inbox
from fire_ops_tests.conftest import ROOT
from fire_ops_tests.homes import TODAY, fire_ops, on_morning, use_home

FORMAT_COMMITS = {1: "ec63ee3"}
EXPORTS = {"risk": ["probability", "danger_class"], "lightning": ["lift"], "lines": ["corridor_probability"]}
BUILD = f"""
import sys, time_machine
from pathlib import Path
from fire_ops_tests.homes import TODAY, build_island, fire_ops
with time_machine.travel("{TODAY}T06:30+00:00"):
    build_island(home := Path(sys.argv[1]))
    fire_ops("nightly")
    for what in {list(EXPORTS)}:
        fire_ops("export", what, "{TODAY - 3 * DAY}", TODAY, home.parent / f"{{what}}.nc")
"""


@pytest.mark.long
@pytest.mark.parametrize("commit", FORMAT_COMMITS.values())
def test_it_exports_the_same_maps_and_runs_a_night_that_repeats_no_alert(commit, tmp_path, monkeypatch):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this checkout lacks the commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(code := tmp_path / "code", filter="tar")
    use_home(monkeypatch, old := tmp_path / "old")
    monkeypatch.setenv("FIRE_OPS_ALERT_URLS", (inbox := Inbox()).address)
    subprocess.run([sys.executable, "-c", BUILD, old], cwd=code, check=True)
    told = {message["title"] for message in inbox.messages if "High risk" not in message["title"]}
    inbox.messages.clear()

    use_home(monkeypatch, old.rename(tmp_path / "moved"))
    store, products = Pipeline(load_region()).store, ("weather", "detections", "feature_grid", "fire_risk")
    before = {name: store.records(name, store.days(name)) for name in products}
    issued = store.fetch([page := store.path("bulletin", TODAY, "html")])[page]
    with on_morning():
        for what, variables in EXPORTS.items():
            fire_ops("export", what, TODAY - 3 * DAY, TODAY, path := tmp_path / "now.nc")
            now, then = (xr.load_dataset(file)[variables] for file in (path, tmp_path / f"{what}.nc"))
            xr.testing.assert_equal(now.reset_coords(drop=True), then.reset_coords(drop=True))
        assert "Warning" not in fire_ops("nightly")
    assert {name: store.records(name, store.days(name)) for name in products} == before
    assert issued in store.fetch([store.path("bulletin", TODAY, "1.html")]).values()
    assert not told & {message["title"] for message in inbox.messages}
    inbox.close()
