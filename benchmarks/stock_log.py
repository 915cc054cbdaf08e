"""`python benchmarks/stock_log.py SCRIPT ...` runs a script with Dagster's own event log, as a run from the UI has."""

import runpy
import sys
from contextlib import nullcontext

from fire_ops.garbage import collect_seldom

if __name__ == "__main__":
    collect_seldom()
    from fire_ops.orchestration import event_log

    event_log.kept_open = nullcontext
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
