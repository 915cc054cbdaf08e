"""Run every benchmark in its own process, print the ratios, and write them to `results.json`."""

import json
import multiprocessing
import runpy
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent


def ratio_of(script: Path) -> float:
    return runpy.run_path(str(script))["ratio"]()


if __name__ == "__main__":
    scripts = sorted(set(HERE.glob("*.py")) - {Path(__file__)})
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        ratios = {script.stem: round(pool.submit(ratio_of, script).result(), 2) for script in scripts}
    (HERE / "results.json").write_text(json.dumps(ratios, indent=1))
    print(*(f"{name:20}{ratio:8.2f}" for name, ratio in ratios.items()), sep="\n")
