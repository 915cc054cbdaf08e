"""Dagster's UI and daemon, and MLflow's UI, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from fire_ops import home
from fire_ops.errors import FireOpsError

HOST = "127.0.0.1"
DEFINITIONS = "fire_ops.orchestration.definitions"
STOP_GRACE_S = 20
RUN_SCRIPT = (
    "import sys; from importlib.metadata import entry_points; del sys.argv[0]; "
    "sys.exit(entry_points(group='console_scripts')[sys.argv[0]].load()())"
)
"""Runs an installed command by its name, whether or not it is on the PATH. The daemon has no module to run."""
PREPARED = ("dagster-webserver", "dagster-daemon")
PREPARE_SCRIPT = "from fire_ops.orchestration.services import prepare; prepare(); "


@click.command()
@click.option("--dagster-port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option("--mlflow-port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def serve(dagster_port: int, mlflow_port: int) -> None:
    """Run Dagster's UI and daemon, and MLflow's UI, on loopback until Ctrl-C."""
    from fire_ops.config import load_region, region_path
    from fire_ops.registry import Registry

    # Creating MLflow's database here keeps the server and a run from both doing it.
    registry = Registry("" if region_path().is_dir() else load_region().name)
    ui, addresses = _listen("--dagster-port", dagster_port), {"Dagster": f"http://{HOST}:{dagster_port}"}
    mlflow, addresses["MLflow"] = [], "the server that MLFLOW_TRACKING_URI names"
    if not registry.uri.startswith("http"):
        artifacts = ["--artifacts-destination", str(home.folder("mlflow", "artifacts"))]
        mlflow = ["mlflow", "server", "--workers", "1", *artifacts, *_listen("--mlflow-port", mlflow_port)]
        addresses["MLflow"] = f"http://{HOST}:{mlflow_port}/#/models"
    environment = (
        os.environ
        | {
            "FIRE_OPS_CONFIG": str(region_path()),
            "FIRE_OPS_HOME": str(home.home()),
            "DAGSTER_HOME": str(home.dagster_home()),
            "MLFLOW_BACKEND_STORE_URI": registry.uri,  # any user can read a command line, and its password
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # a crowd of workers for features that are not used here
        }
    )
    logs, processes = home.folder("logs"), dict[str, subprocess.Popen]()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:

        def start(name: str, *arguments: str) -> None:
            processes[name] = _start(list(arguments), environment, logs / f"{name}.log", running)

        def wait_until(is_done: Callable[[], bool]) -> None:
            while not is_done():
                if ended := [name for name, process in processes.items() if process.poll() is not None]:
                    raise FireOpsError(f"{ended[0]} stopped: {logs / ended[0]}.log says why.")
                time.sleep(0.2)

        if mlflow:
            start("mlflow", *mlflow)
        # As in production, the UI and the daemon share one code server. Only this user can reach its socket.
        private = Path(running.enter_context(tempfile.TemporaryDirectory()))
        code, workspace = private / "code", private / "workspace.yaml"
        location = {"socket": str(code), "location_name": "fire_ops"}
        workspace.write_text(json.dumps({"load_from": [{"grpc_server": location}]}))
        start("code", "dagster", "code-server", "start", "--socket", str(code), "--module-name", DEFINITIONS)
        wait_until(code.exists)
        start("dagster", "dagster-webserver", "--workspace", str(workspace), *ui)
        start("daemon", "dagster-daemon", "run", "--workspace", str(workspace))
        click.echo("".join(f"{name}: {address}\n" for name, address in addresses.items()) + f"Logs: {logs}")
        wait_until(lambda: False)


def _listen(option: str, port: int) -> list[str]:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise FireOpsError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}): change {option}."
        ) from None
    return ["--host", HOST, "--port", str(port)]


def _start(
    arguments: list[str], environment: dict[str, str], log: Path, running: ExitStack
) -> subprocess.Popen:
    output = running.enter_context(log.open("ab"))
    script = (PREPARE_SCRIPT if arguments[0] in PREPARED else "") + RUN_SCRIPT
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.Popen(command, env=environment, stdout=output, stderr=output, start_new_session=True)
    running.callback(_stop, process)
    return process


def _stop(process: subprocess.Popen) -> None:
    """End a service with the processes that it started."""
    for sign in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, sign)
            process.wait(STOP_GRACE_S)
