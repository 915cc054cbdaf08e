import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from fire_ops.config import load_region
from fire_ops_tests.homes import build_island, copy_home, use_home

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    """The folder of real test data. Its tests are skipped without it, except in CI."""
    folder = Path(os.environ.get("FIRE_OPS_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no real test data in {folder}: set FIRE_OPS_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def island_home(tmp_path_factory):
    """A home folder with the demo's island up to `TODAY`, built once for all workers. Never change it."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "island"
    with FileLock(f"{home}.lock"), pytest.MonkeyPatch.context() as patch:
        if not (done := home / "done").exists():
            use_home(patch, home)
            build_island(home)
            done.touch()
    return home


@pytest.fixture
def island(island_home, tmp_path, monkeypatch):
    """The test's own copy of the island, with a champion and risk up to `TODAY`, as the region in use."""
    home = tmp_path / "home"
    copy_home(island_home, home)
    use_home(monkeypatch, home)
    yield load_region()
    shutil.rmtree(home)
