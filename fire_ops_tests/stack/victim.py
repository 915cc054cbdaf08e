"""Run a command, and `kill -9` it just before the n-th thing that it does in one phase of its work."""

import multiprocessing
import os
import pkgutil
import signal
import sys
from contextvars import ContextVar
from functools import wraps

import lightgbm
import sqlalchemy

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
        "fire_ops.orchestration.events",
        "fire_ops.bulletin.night",
        "fire_ops.training.occurrence",
        "fire_ops.registry",
        "fire_ops.features.daily",
        "pyro",
        "shap",
    ]
)


def run(arguments, phases, fatal=None):
    """Return the exit code, and the number of moments that each phase had. `fatal` is a phase and a moment."""
    moments = {phase: _processes.Value("i", 0) for phase in phases}
    process = _processes.Process(
        target=_run, args=(list(map(str, arguments)), dict(os.environ), moments, fatal)
    )
    process.start()
    process.join()
    return process.exitcode, {phase: count.get_obj().value for phase, count in moments.items()}


def _run(arguments, environment, moments, fatal):
    os.environ.clear()
    os.environ.update(environment)
    within = ContextVar("phase", default=None)  # each thread's own, so that the count is always the same

    def tick(is_learning=False):
        if (phase := within.get()) and is_learning == (phase == "training"):
            with (count := moments[phase]).get_lock():
                count.value += 1
                if (phase, count.value) == fatal:
                    os.kill(os.getpid(), signal.SIGKILL)

    def mark(name, phase):
        module, _, path = name.partition(":")
        owner_name, _, attribute = path.rpartition(".")
        owner = pkgutil.resolve_name(f"{module}:{owner_name}")
        function = getattr(owner, attribute)

        @wraps(function)
        def marked(*args, **kwargs):
            outside = within.set(phase if phase != "bulletin" or "/bulletin/" in args[1] else None)
            try:
                return function(*args, **kwargs)
            finally:
                within.reset(outside)

        setattr(owner, attribute, marked)

    def ticking(function, is_learning=False):
        return lambda *args, **kwargs: (tick(is_learning), function(*args, **kwargs))[1]

    for phase in moments:
        for name in PHASES[phase]:
            mark(name, phase)
    storage.Storage._reaching = ticking(storage.Storage._reaching)
    lightgbm.Booster.update = ticking(lightgbm.Booster.update, is_learning=True)
    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", lambda _: tick())
    sys.addaudithook(lambda event, _: event in EFFECTS and tick())
    main(arguments)
