"""The files in `infra`, by the tools that need no container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fire_ops_tests.conftest import ROOT
from fire_ops_tests.stack.stack import program, require

pytestmark = pytest.mark.stack

INFRA = ROOT / "infra"


def run(*command, **options):
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)


def compose(**environment):
    options = "--file", INFRA / "compose.yaml", "--env-file", os.devnull, "--profile", "*"
    return run(program("docker-compose"), *options, "config", "--format", "json", env=environment)


@pytest.fixture(scope="module")
def secrets():
    return dict(line.split("=") for line in run(INFRA / "stack", "secrets").stdout.split())


def test_compose_exposes_only_the_proxy_and_runs_nothing_as_root(secrets):
    services = json.loads(compose(**secrets, FIRE_OPS_HOST="fire.example").stdout)["services"]
    stages = re.findall(r"^FROM .* AS (\S+)", (INFRA / "Dockerfile").read_text(), re.MULTILINE)
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {
        "migrate",
        "tools",
    }
    assert {service["user"] for service in services.values()} == {"10001"}
    assert (
        {service["build"]["target"] for service in services.values()}
        == {"programs", "cpu", "cuda"}
        < {*stages}
    )
    assert [name for name, service in services.items() if secrets["OPERATOR_PASSWORD"] in str(service)] == [
        "proxy"
    ]


def test_no_secret_has_a_default(secrets, tmp_path):
    for name in secrets:
        refusal = compose(**secrets | {name: ""}, FIRE_OPS_HOST="fire.example")
        assert refusal.returncode
        assert name in refusal.stdout
    for service in ("postgres", "redis", "objects", "proxy"):
        weak = dict.fromkeys(secrets, "password") | {"FIRE_OPS_STATE": tmp_path, "PATH": os.defpath}
        assert "16 or more" in run(INFRA / "service", service, env=weak).stdout


def test_a_worker_without_the_shared_home_does_not_start(tmp_path):
    refusal = run(INFRA / "service", "worker", env={"FIRE_OPS_STATE": tmp_path, "PATH": os.defpath})
    assert (refusal.returncode, "shared home" in refusal.stdout) == (1, True)


def test_an_image_takes_in_what_it_needs_and_no_secret():
    allowed = re.findall(r"^!(\S+)", (INFRA / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    copied = re.findall(r"^COPY (?!--from)(.*) \S+$", (INFRA / "Dockerfile").read_text(), re.MULTILINE)
    assert all((ROOT / path).exists() for path in allowed)
    assert set(" ".join(copied).split()) - set(allowed) == {"infra"}
    scripts = "".join((INFRA / name).read_text() for name in ("service", "health", "backup"))
    assert {f"infra/{name}" for name in re.findall(r"\$INFRA/([\w.]+)", scripts)} < set(allowed)


def test_the_scripts_pass_shellcheck():
    checked = run(
        program("shellcheck"),
        "--external-sources",
        "backup",
        "health",
        "service",
        "settings.sh",
        "stack",
        "--source-path=.:..",
        cwd=INFRA,
    )
    assert (checked.returncode, checked.stdout) == (0, "")


def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd is not installed")
    unit = (INFRA / "fire-ops.service").read_text()
    (tmp_path / "fire-ops.service").write_text(
        unit.replace("/opt/fire-ops/.venv/bin", str(Path(sys.executable).parent))
    )
    checked = run("systemd-analyze", "verify", tmp_path / "fire-ops.service")
    assert (checked.returncode, checked.stdout) == (0, "")
