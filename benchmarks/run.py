"""Run ours and the reference side by side, print the ratios, and write them to `results.json`."""

import json
import multiprocessing
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import click
import spain
from race import Race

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
    "definitions_floor_share": Benchmark("definitions", "race"),
}


def run(name: str) -> Race:
    return pkgutil.resolve_name(f"{BENCHMARKS[name].module}:{BENCHMARKS[name].function}")()


def row(name: str, race: Race) -> str:
    return f"{name:25}{race.ratio:8.2f}{race.reference_s:13.4g}{race.ours_s:10.4g}"


@click.command(help=f"{__doc__} Without names, all of them run.")
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    chosen = [name for name in BENCHMARKS if name in names or not names]
    if any(BENCHMARKS[name].needs_data for name in chosen):
        spain.require_data()
    ratios, rows = json.loads(RESULTS.read_text()) if names and RESULTS.exists() else {}, []
    for _, group in groupby(chosen, lambda name: BENCHMARKS[name].module):
        # Each module gets a process, so that one's imports and threads do not slow the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for name in group:
                click.echo(f"Running {name}", err=True)
                race = pool.submit(run, name).result()
                rows.append(row(name, race))
                ratios[name] = round(race.ratio, 3)
                RESULTS.write_text(json.dumps(ratios, indent=1))
    click.echo("\n".join([f"{'name':25}{'ratio':>8}  reference s    ours s", *rows]))


if __name__ == "__main__":
    main()
