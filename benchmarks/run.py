"""Run ours and the reference side by side, print the ratios, and write them to `results.json`."""

import json
import multiprocessing
import os
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import click
import spain
from race import ROUNDS, Race

RESULTS = Path(__file__).with_name("results.json")


class Benchmark(NamedTuple):
    module: str
    function: str
    needs_data: bool = True


BENCHMARKS = {
    "grid_scoring": Benchmark("grid_scoring", "race"),
    "flow_training": Benchmark("flow_training", "race", needs_data=False),
    "nested_search": Benchmark("nested_search", "race", needs_data=False),
    "backfill_vs_daily_runs": Benchmark("backfill", "against_daily_runs"),
    "backfill_floor_share": Benchmark("backfill", "floor_share"),
    "backfill_floor_share_ui": Benchmark("backfill", "floor_share_in_the_ui"),
    "backfill_ui_share": Benchmark("backfill", "ui_share"),
    "backfill_vs_up_to_date": Benchmark("backfill", "up_to_date"),
    "year_vs_plain_script": Benchmark("backfill", "against_plain_script"),
    "region_year_mb": Benchmark("backfill", "megabytes"),
    "first_history_queued_requests": Benchmark("first_history", "queued_requests", needs_data=False),
    "definitions_floor_share": Benchmark("definitions", "race"),
}


def run(name: str) -> Race | float:
    """Return a race, or an amount that has no reference."""
    return pkgutil.resolve_name(f"{BENCHMARKS[name].module}:{BENCHMARKS[name].function}")()


def row(name: str, result: Race | float) -> str:
    if isinstance(result, Race):
        return f"{name:30}{result.ratio:8.2f}{result.reference_s:13.4g}{result.ours_s:10.4g}"
    return f"{name:30}{result:8.0f}"


@click.command(help=f"{__doc__} Without names, all of them run.")
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option(
    "--rounds", type=click.IntRange(1), default=3, show_default=True, help="Of the year's backfill."
)
def main(names: tuple[str, ...], rounds: int) -> None:
    os.environ[ROUNDS] = str(rounds)
    chosen = [name for name in BENCHMARKS if name in names or not names]
    if any(BENCHMARKS[name].needs_data for name in chosen):
        spain.require_data()
    ratios, rows = json.loads(RESULTS.read_text()) if names and RESULTS.exists() else {}, []
    for _, group in groupby(chosen, lambda name: BENCHMARKS[name].module):
        # Each module gets a process, so that one's imports and threads do not slow the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for name in group:
                click.echo(f"Running {name}", err=True)
                result = pool.submit(run, name).result()
                rows.append(row(name, result))
                ratios[name] = round(result.ratio if isinstance(result, Race) else result, 3)
                RESULTS.write_text(json.dumps(ratios, indent=1))
    click.echo("\n".join([f"{'name':30}{'ratio':>8}  reference s    ours s", *rows]))


if __name__ == "__main__":
    main()
