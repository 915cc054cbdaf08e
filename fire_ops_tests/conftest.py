import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from fire_ops.config import load_region
from fire_ops.garbage import collect_seldom
from fire_ops_tests.homes import SPAIN, build_island, copy_home, measured, use_home

collect_seldom()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# No test may reach a developer's own addresses.
for name in list(os.environ):
    if name.startswith(("FIRE_OPS_ALERT_URLS", "FIRE_OPS_HEARTBEAT_URL", "FIRE_OPS_STORE")):
        del os.environ[name]

ROOT = Path(__file__).parent.parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep on one worker the tests of a file, and all those that share Spain's home."""
    for item in items:
        item.add_marker(
            pytest.mark.xdist_group("spain" if "spain_home" in item.fixturenames else item.path.stem)
        )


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
    """A home folder with the demo's island up to `TODAY`, built once for all workers. Never change it.

    Several runs of pytest on the same code share it if `FIRE_OPS_TEST_HOMES` names a folder.
    """
    base = tmp_path_factory.getbasetemp()
    own = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    home = Path(os.environ.get("FIRE_OPS_TEST_HOMES") or own) / "island"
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


@pytest.fixture(scope="session")
def spain_home(real_data, tmp_path_factory):
    """Spain after the commands of the README, and what each backfill took: seconds and peak memory in GB."""
    home = tmp_path_factory.mktemp("spain")
    with pytest.MonkeyPatch.context() as patch:
        use_home(patch, home, SPAIN)
        costs = {"nine years of features": measured("backfill", "2013-01-01", "2021-12-31")}
        costs["training"] = measured("train", "--until", "2019", "--promote")
        costs["two years of risk"] = measured("backfill", "2020-01-01", "2021-12-31")
    yield home, costs
    shutil.rmtree(home)


@pytest.fixture
def spain(spain_home, monkeypatch):
    """Spain as the region in use, with champions trained up to 2019 and risk for 2020-21. Tests share it."""
    use_home(monkeypatch, spain_home[0], SPAIN)
    return load_region()
