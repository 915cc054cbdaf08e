import os
from pathlib import Path

import pytest
from hypothesis import settings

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
