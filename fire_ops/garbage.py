"""Python's collector of cycles, set for a process that imports a million objects and keeps them."""

import atexit
import gc


def collect_seldom() -> None:
    """By default it searches them all many times, and again at exit, for an eighth of a backfill's time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
