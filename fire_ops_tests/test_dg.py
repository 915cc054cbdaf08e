"""Dagster's own command, `dg`, in the checkout."""

import json
import subprocess
import sys
from pathlib import Path

from fire_ops import home
from fire_ops_tests.conftest import ROOT
from fire_ops_tests.homes import SPAIN, use_home


def dg(*arguments):
    return subprocess.check_output([Path(sys.executable).with_name("dg"), *arguments], cwd=ROOT, text=True)


def test_dg_checks_and_lists_the_region_in_use(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path, SPAIN)
    monkeypatch.setenv("DAGSTER_HOME", str(home.dagster_home()))  # whose settings turn telemetry off
    assert "All definitions loaded successfully" in dg("check", "defs")
    assert "spain_nightly" in [job["name"] for job in json.loads(dg("list", "defs", "--json"))["jobs"]]
