"""Only files that were registered are loaded, and never as a pickle."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.errors import FireOpsError
from fire_ops.products.catalog import Pipeline
from fire_ops.registry.files import checksum_of
from fire_ops_tests.browser import free_port
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, use_home, words_of

WATCHED_NIGHT = """
import sys, traceback
from fire_ops.cli import main

def report(event, _):
    if event == "pickle.find_class":
        files = [frame.filename for frame in traceback.extract_stack()]
        # These read only what they wrote themselves: compiled code, locale data, and a copy made for hashing.
        if not any(f"/{library}/" in file for file in files for library in ("numba", "babel", "dask")):
            print("unpickled in", files[-2])

sys.addaudithook(report)
main()
"""


@pytest.fixture
def moved(island, tmp_path, monkeypatch):
    """The island, carried into a new home by `copy-from`."""
    old = home.home()
    use_home(monkeypatch, tmp_path / "new", old / "demo" / "region.toml")
    assert "demo_occurrence, versions 1" in fire_ops("copy-from", old)
    return Pipeline(load_region())


def files_of(pipeline, kind):
    source = pipeline.registry.client.get_model_version_download_uri(f"demo_{kind}", "1")
    return Path(source.removeprefix("file://"), "data", kind)


def test_a_changed_digit_is_refused_and_a_night_uses_its_verified_copy(moved):
    assert moved.fire_risk.update([TODAY]) == []
    expected = moved.fire_risk.read(TODAY)["probability"]
    (trees,) = [
        path for path in files_of(moved, "occurrence").iterdir() if b"leaf_value=" in path.read_bytes()
    ]
    head, _, tail = trees.read_bytes().partition(b"leaf_value=")
    trees.write_bytes(head + b"leaf_value=" + tail.replace(b"1", b"2", 1))

    with pytest.raises(FireOpsError, match="not those that were registered"):
        Pipeline(moved.region).fire_risk.update([TODAY], force=True)
    night = Pipeline(moved.region, TODAY)
    assert night.fire_risk.update([TODAY], force=True) == [TODAY]
    np.testing.assert_array_equal(night.fire_risk.read(TODAY)["probability"], expected)
    assert "its copy" in night.registry.notices[0]


@pytest.mark.long
def test_no_pickle_is_loaded(moved, tmp_path):
    night = subprocess.check_output(
        [sys.executable, "-c", WATCHED_NIGHT, "nightly", "--date", str(TODAY)], text=True
    )
    assert night.startswith("Bulletin: "), night

    class LeavesAMark:
        def __reduce__(self):
            return Path.touch, (tmp_path / "mark",)

    for kind in ("occurrence", "lightning"):
        for path in (folder := files_of(moved, kind)).iterdir():
            content = path.read_bytes()
            path.write_bytes(pickle.dumps(LeavesAMark()))
            moved.registry.client.set_model_version_tag(f"demo_{kind}", "1", "checksum", checksum_of(folder))
            assert "Cannot load" in fire_ops("promote", kind, 1, ok=False)
            path.write_bytes(content)
    assert not (tmp_path / "mark").exists()


def test_a_copy_needs_another_home_with_the_regions_store(island, tmp_path, monkeypatch):
    assert "is the home in use" in fire_ops("copy-from", home.home(), ok=False)
    assert "There is no store" in fire_ops("copy-from", tmp_path, ok=False)
    edit_region('name = "demo"', f'name = "demo"\nstore = "{(old := home.home())}/data"')
    monkeypatch.setenv("FIRE_OPS_HOME", str(tmp_path / "new"))
    assert "still has its own `store`" in fire_ops("copy-from", old, ok=False)


@pytest.mark.long
def test_a_night_no_longer_speaks_of_mlflow_once_it_is_back(island, monkeypatch):
    page, notice = Path(Pipeline(island).store.root, "bulletin", "latest.html"), "MLflow did not deliver"
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
        assert notice in fire_ops("nightly", "--date", TODAY)
    assert notice in words_of(page)
    assert notice not in fire_ops("nightly", "--date", TODAY)
    assert notice not in words_of(page)
