"""A year of Spain, from weather files to line risk and lightning: through each door, and against other ways."""

import os
import statistics
from contextlib import ExitStack
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

import dagster as dg
import plain
import spain
import ui
from race import ROUNDS, Race, python, seconds

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.orchestration.backfills import range_tags
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.runs import Runner
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between

YEAR = between(date(2021, 1, 1), date(2021, 12, 31))
SINGLE_DAYS = YEAR[1:11]
COMMAND = "-m", "fire_ops", "backfill"
HOMES = ExitStack()
"""Kept until the process ends."""


class Backfill(NamedTuple):
    seconds: float
    partitions: dict[str, set[str]]
    """What Dagster recorded."""
    digests: dict[tuple[str, date], str]
    """What the store holds."""

    @classmethod
    def after(cls, elapsed_s: float) -> "Backfill":
        region, instance = load_region(), dg.DagsterInstance.from_config(str(home.dagster_home()))
        graph, store = Graph(region), Pipeline(region).store
        daily = [name for name, entry in graph.products.items() if entry.daily]
        return cls(
            elapsed_s,
            {name: instance.get_materialized_partitions(graph.keys[name]) for name in daily},
            {
                (name, day): record.digest
                for name in daily
                for day, record in store.records(name, YEAR).items()
            },
        )


def whole_process(*command: object) -> Backfill:
    return Backfill.after(seconds(lambda: python(*command, YEAR[0], YEAR[-1])))


def in_fresh_home(*command: object) -> Backfill:
    with spain.fresh_copy():
        return whole_process(*command)


class Round(NamedTuple):
    empty: Backfill
    ours: Backfill
    home: Path
    """Where ours ran."""


@cache
def rounds() -> list[Round]:
    """The empty graph and ours take turns. All the benchmarks share these runs."""
    done = []
    for _ in range(int(os.environ[ROUNDS])):
        empty = in_fresh_home(spain.HERE / "empty_graph.py")
        folder = HOMES.enter_context(spain.fresh_copy())
        done.append(Round(empty, whole_process(*COMMAND), folder))
    return done


def ours_s() -> float:
    return statistics.median(each.ours.seconds for each in rounds())


def floor_share() -> Race:
    for empty, ours, _ in rounds():
        assert empty.partitions == ours.partitions, "both must record the same partitions"
        assert ours.digests.keys() == {(name, day) for name in ours.partitions for day in YEAR}
    return Race.median((empty.seconds, ours.seconds) for empty, ours, _ in rounds())


@cache
def from_the_ui() -> Backfill:
    command = rounds()[0].ours
    with spain.fresh_copy():
        launched = Backfill.after(ui.seconds_for(Graph(load_region()), YEAR))
    assert launched[1:] == command[1:], "both must record the same partitions and store the same bytes"
    return launched


def ui_share() -> Race:
    return Race(ours_s(), from_the_ui().seconds)


def floor_share_in_the_ui() -> Race:
    empty = in_fresh_home(spain.HERE / "empty_graph.py", "--own-log")
    assert empty.partitions == from_the_ui().partitions, "both must record the same partitions"
    return Race(empty.seconds, from_the_ui().seconds)


def up_to_date() -> Race:
    times = []
    for _, ours, folder in rounds():
        spain.use(folder)
        again = whole_process(*COMMAND)
        assert again[1:] == ours[1:], "nothing may change"
        times.append((ours.seconds, again.seconds))
    return Race.median(times)


def against_plain_script() -> Race:
    spain.use(folder := rounds()[0].home)
    return Race(plain.seconds_for(Pipeline(load_region()), YEAR, folder), ours_s())


def megabytes() -> float:
    """Return the size of the year's files."""
    files = rounds()[0].home.glob(f"data/spain/*/{YEAR[0].year}/*")
    return sum(path.stat().st_size for path in files) / 1e6


def against_daily_runs() -> Race:
    """The daily runs share one process that has its imports done, which a run launcher would not give them."""
    with spain.fresh_copy():
        runner = Runner(load_region(), lambda _: None)

        def run(day: date) -> None:
            runner.run("backfill", str(day), range_tags([day]))

        run(YEAR[0])
        daily = Backfill.after(sum(seconds(lambda day=day: run(day)) for day in SINGLE_DAYS))
    assert daily.digests.items() <= rounds()[0].ours.digests.items(), "both must store the same bytes"
    return Race(daily.seconds * len(YEAR) / len(SINGLE_DAYS), ours_s())
