"""What every benchmark returns, and how whole processes are timed."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

ROUNDS = "FIRE_OPS_BENCH_ROUNDS"
"""The variable by which `run.py` tells its processes how often to time a backfill."""


class Race(NamedTuple):
    reference_s: float
    ours_s: float

    @property
    def ratio(self) -> float:
        return self.reference_s / self.ours_s

    @classmethod
    def median(cls, rounds: Iterable[tuple[float, float]]) -> Self:
        return cls(*map(statistics.median, zip(*rounds, strict=True)))


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def cost(*arguments: object) -> str:
    """Run Python as its own process, and describe its time and its peak memory."""
    # A child starts with its parent's peak, so a small process goes in between.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    started = time.perf_counter()
    cpu_s, peak_kib = map(float, python("-c", launcher, sys.executable, *arguments).split())
    return f"{time.perf_counter() - started:.1f} s, {cpu_s:.1f} s of CPU, {peak_kib * 1024 / 1e9:.2f} GB"


def python(*arguments: object) -> str:
    """Run Python as its own process, and return what it printed."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"python {' '.join(map(str, arguments))} failed:\n{done.stderr}")
    return done.stdout
