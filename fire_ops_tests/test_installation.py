"""fire_ops as its users get it: from a wheel or a git URL, in a new environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests

from fire_ops_tests.browser import answers, free_port, wait_for

pytestmark = pytest.mark.long

ROOT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
FROM_NPM = {
    *("leaflet.css", "leaflet.js", "LICENSE-leaflet.txt"),
    *("tabulator_simple.min.css", "tabulator.min.js", "LICENSE-tabulator.txt"),
}
JOBS = "{ repositoriesOrError { ... on RepositoryConnection { nodes { jobs { name } } } } }"
OFFLINE = """
import pathlib, sys

connections = pathlib.Path(__file__).with_name("connections")
connections.touch()

def refuse(event, arguments):
    if event == "socket.connect":
        connections.write_text(repr(arguments[1]))
        raise OSError("offline")

sys.addaudithook(refuse)
"""


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths}


class Installation:
    """A new environment. It borrows the libraries of this one, which take gigabytes, but not its fire_ops."""

    def __init__(self, folder, requirement):
        self.folder, self.python = folder, folder / "env" / "bin" / "python"
        run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
        run(*PIP, "--python", self.python, "install", "--no-deps", requirement)
        (self.package,) = folder.glob("env/lib/*/site-packages/fire_ops")
        # The .pth files of a borrowed folder are not read, and so neither is the checkout's.
        (self.package.parent / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        self.command = folder / "env" / "bin" / "fire-ops"

    def as_a_user(self, **variables):
        """Return the options of a process that has none of our settings."""
        ours = ("FIRE_OPS_", "DAGSTER_", "MLFLOW_", "PYTHONPATH")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        return {"cwd": self.folder, "env": inherited | variables}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the working tree as it is, less what git ignores."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this needs git, and a clone")
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*settings, "commit", "--message", "Everything"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository)
    yield Installation(folder, next(folder.glob("fire_ops-*.whl")))
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("git"), f"git+{repository.as_uri()}")


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_the_installation_is_whole_and_is_what_runs(installed, repository):
    files = files_in(installed.package)
    built = {path for path in files if path.parent.name == "vendor"}
    assert {path.name for path in built} == FROM_NPM
    assert files - built == files_in(repository / "fire_ops") - built
    imported = run(
        installed.python, "-c", "import fire_ops; print(fire_ops.__file__)", **installed.as_a_user()
    )
    assert Path(imported.strip()).parent.samefile(installed.package)


def test_a_package_from_npm_with_another_hash_stops_the_build(repository, tmp_path):
    lock = shutil.copytree(repository, tmp_path / "source") / "package-lock.json"
    packages = json.loads(lock.read_text())
    packages["packages"]["node_modules/leaflet"]["integrity"] = f"sha512-{'A' * 86}=="
    lock.write_text(json.dumps(packages))
    command = [*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, lock.parent]
    assert "EINTEGRITY" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert not list(tmp_path.glob("*.whl"))


@pytest.mark.parametrize("preset", ["sichuan", "daxinganling"])
def test_init_finds_its_template_and_outlines(installed, preset):
    run(installed.command, "init", preset, **installed.as_a_user(FIRE_OPS_CONFIG=f"{preset}/region.toml"))
    assert f'name = "{preset}"' in (installed.folder / preset / "region.toml").read_text()
    (outlines,) = (installed.folder / preset).glob("*.geojson")
    assert json.loads(outlines.read_text())["features"]


def test_the_demo_gives_a_bulletin_offline_and_serve_shows_its_jobs_and_models(from_wheel, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(OFFLINE)
    printed = run(from_wheel.command, "demo", **from_wheel.as_a_user(PYTHONPATH=str(tmp_path)))
    assert (tmp_path / "connections").read_text() == ""
    *pages, hint = printed.splitlines()[-4:]
    plan, live, path = (Path(urlsplit(line.split()[-1]).path) for line in pages)
    assert "Harden" in plan.read_text()
    assert "Ember Island" in live.read_text()
    page = path.read_text()
    assert all(words in page for words in ("Ember Island", "imulated", "Leaflet", "Tabulator", "通报"))
    store = from_wheel.folder / ".fire_ops/data/demo"
    assert (store / "bulletin/latest.html").read_text() == page
    assert list(store.glob(f"line_risk/*/{path.stem}.json"))
    assert f"FIRE_OPS_CONFIG={from_wheel.folder}/.fire_ops/demo/region.toml" in hint
    assert hint.endswith(" serve")

    ports = free_port(), free_port()
    dagster, mlflow = (f"http://127.0.0.1:{port}" for port in ports)
    command = [from_wheel.command, "serve", f"--dagster-port={ports[0]}", f"--mlflow-port={ports[1]}"]
    with subprocess.Popen(
        command, **from_wheel.as_a_user(FIRE_OPS_CONFIG=".fire_ops/demo/region.toml")
    ) as serve:
        try:
            wait_for(lambda: serve.poll() is not None or (answers(dagster) and answers(mlflow)))
            assert serve.poll() is None, "serve ended"
            jobs = requests.post(f"{dagster}/graphql", json={"query": JOBS}, timeout=60).text
            models = requests.get(f"{mlflow}/api/2.0/mlflow/registered-models/search", timeout=60).text
        finally:
            serve.terminate()
    assert "demo_nightly" in jobs
    assert "demo_occurrence" in models
    settings = from_wheel.folder / ".fire_ops/dagster/dagster.yaml"
    assert settings.read_text() == (ROOT / "dagster.yaml").read_text()
