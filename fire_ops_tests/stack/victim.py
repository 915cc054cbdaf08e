"""Run a command, and `kill -9` it just before the n-th thing that it does in one phase of its work."""

import multiprocessing
import os
import pkgutil
import signal
import sys
from datetime import datetime
from functools import wraps
from unittest.mock import Mock

import lightgbm
import sqlalchemy

from fire_ops.bulletin import gathering as situation
from fire_ops.cli import main
from fire_ops.store import storage

PHASES = {
    "backfill": ["fire_ops.store:Store.publish"],
    "training": ["fire_ops.training.occurrence:train"],
    "registration": ["fire_ops.registry:Registry.log", "fire_ops.registry:Registry.register"],
    "bulletin": ["fire_ops.store.storage:Storage.write"],
}
EFFECTS = {"os.rename", "os.remove", "os.mkdir", "http.client.send"}

# Each process starts from a copy of one that has done the imports.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        __name__,
        "fire_ops.orchestration.runs",
        "fire_ops.training.occurrence",
        "fire_ops.registry",
        "fire_ops.features.daily",
        "pyro",
        "shap",
    ]
)


def run(arguments, phase, fatal_moment=0):
    """Return the exit code, and the number of moments that the phase had."""
    moments = _processes.Value("i", 0, lock=False)
    process = _processes.Process(
        target=_run, args=(list(map(str, arguments)), dict(os.environ), phase, fatal_moment, moments)
    )
    process.start()
    process.join()
    return process.exitcode, moments.value


def _run(arguments, environment, phase, fatal_moment, moments):
    os.environ.clear()
    os.environ.update(environment)
    situation.datetime = Mock(now=lambda zone: datetime(2025, 8, 14, 5, tzinfo=zone))  # which the page states
    within = []

    def tick(*_):
        if within and within[-1]:
            moments.value += 1
            if moments.value == fatal_moment:
                os.kill(os.getpid(), signal.SIGKILL)

    def mark(name, counts):
        module, _, path = name.partition(":")
        owner_name, _, attribute = path.rpartition(".")
        owner = pkgutil.resolve_name(f"{module}:{owner_name}")
        function = getattr(owner, attribute)

        @wraps(function)
        def marked(*args, **kwargs):
            within.append(counts(*args))
            try:
                return function(*args, **kwargs)
            finally:
                within.pop()

        setattr(owner, attribute, marked)

    def ticking(function):
        return lambda *args, **kwargs: (tick(), function(*args, **kwargs))[1]

    for name in PHASES[phase]:
        mark(name, lambda *args: phase != "bulletin" or "/bulletin/" in args[1])
    for name in PHASES["registration"] if phase == "training" else []:
        mark(name, lambda *_: False)
    if phase != "training":
        storage.Storage._reaching = ticking(storage.Storage._reaching)
    lightgbm.Booster.update = ticking(lightgbm.Booster.update)
    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", tick)
    sys.addaudithook(lambda event, _: event in EFFECTS and phase != "training" and tick())
    main(arguments)
