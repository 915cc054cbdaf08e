"""Worker processes, for work that threads cannot share."""

import os
import signal
import threading
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context, parent_process

from fire_ops.garbage import collect_seldom


def workers(count: int) -> Executor:
    """Return up to `count` processes, each for one core, which do not outlive this one."""
    return ProcessPoolExecutor(count, get_context("spawn"), _start)


def _start() -> None:
    collect_seldom()
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C prints no traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
