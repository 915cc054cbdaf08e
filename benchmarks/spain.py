"""Spain with its champions, prepared once and kept in `benchmarks/.cache`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from race import python

from fire_ops_tests.homes import SPAIN, copy_home

HERE = Path(__file__).resolve().parent
CACHE = HERE / ".cache"
DATA = Path(os.environ.get("FIRE_OPS_TEST_DATA", HERE.parent.parent / "shared" / "data")).resolve()
LAST_PREPARED_DAY = "2020-12-31"
OWN_SERVICES = ("DAGSTER_HOME", "MLFLOW_TRACKING", "FIRE_OPS_STORE", "FIRE_OPS_ALERT", "FIRE_OPS_HEARTBEAT")


def require_data() -> None:
    if not (DATA / "spain").is_dir():
        sys.exit(
            f"There is no real test data in {DATA}: set FIRE_OPS_TEST_DATA to the folder with spain/ in it."
        )


def use(home: Path, region_file: Path = SPAIN) -> None:
    """Point this process and its children at a home, and away from a developer's own services."""
    os.environ.update(FIRE_OPS_HOME=str(home), FIRE_OPS_CONFIG=str(region_file), FIRE_OPS_TEST_DATA=str(DATA))
    for name in [name for name in os.environ if name.startswith(OWN_SERVICES)]:
        del os.environ[name]


def fire_ops(*arguments: object) -> str:
    return python("-m", "fire_ops", *arguments)


@cache
def prepared() -> Path:
    """Return a home with features up to `LAST_PREPARED_DAY`, and champions trained up to 2019."""
    require_data()
    use(home := (CACHE / "spain").resolve())
    if not (done := home / "done").exists():
        print(f"Preparing Spain in {home}. This takes some minutes, once.", file=sys.stderr)
        fire_ops("backfill", "2013-01-01", LAST_PREPARED_DAY)
        fire_ops("train", "--until", 2019, "--promote")
        done.touch()
    # This follows changes to the code since then, and compiles the scorer.
    fire_ops("backfill", LAST_PREPARED_DAY, LAST_PREPARED_DAY, "--force")
    return home


@contextmanager
def fresh_copy(*without: str) -> Iterator[Path]:
    """Use a copy of the prepared home, less some of its folders."""
    source = prepared()
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        copy_home(source, home := Path(scratch, "home"))
        for folder in without:
            shutil.rmtree(home / folder, ignore_errors=True)
        use(home)
        yield home


def vary(home: Path, old: str, new: str) -> None:
    """Use Spain's region file with a change."""
    text = SPAIN.read_text()
    assert old in text
    (path := home / "region.toml").write_text(text.replace(old, new))
    use(home, path)
