"""A year of Spain, from weather files to line risk and lightning, against daily runs and against Dagster alone."""

from datetime import date
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

import dagster as dg
import spain
from race import Race, python, seconds

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.orchestration.backfills import range_tags
from fire_ops.orchestration.graph import Graph
from fire_ops.orchestration.runs import Runner
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between

YEAR = between(date(2021, 1, 1), date(2021, 12, 31))
SINGLE_DAYS, ROUNDS = YEAR[1:11], 3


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
    with spain.fresh_copy():
        return Backfill.after(seconds(lambda: python(*command, YEAR[0], YEAR[-1])))


@cache
def rounds() -> list[tuple[Backfill, Backfill]]:
    """The empty graph and ours take turns. Both benchmarks share these runs."""
    commands = [spain.HERE / "empty_graph.py"], ["-m", "fire_ops", "backfill"]
    return [(whole_process(*commands[0]), whole_process(*commands[1])) for _ in range(ROUNDS)]


def floor_share() -> Race:
    for empty, ours in rounds():
        assert empty.partitions == ours.partitions, "both must record the same partitions"
        assert ours.digests.keys() == {(name, day) for name in ours.partitions for day in YEAR}
    return Race.median((empty.seconds, ours.seconds) for empty, ours in rounds())


def floor_share_in_the_ui() -> Race:
    commands = [spain.HERE / "empty_graph.py"], [find_spec("fire_ops.__main__").origin, "backfill"]
    empty, ours = (whole_process(spain.HERE / "stock_log.py", *command) for command in commands)
    assert empty.partitions == ours.partitions, "both must record the same partitions"
    return Race(empty.seconds, ours.seconds)


def against_daily_runs() -> Race:
    """The daily runs share one process that has its imports done, which a run launcher would not give them."""
    with spain.fresh_copy():
        runner = Runner(load_region(), lambda _: None)

        def run(day: date) -> None:
            runner.run("backfill", str(day), range_tags([day]))

        run(YEAR[0])
        daily = Backfill.after(sum(seconds(lambda day=day: run(day)) for day in SINGLE_DAYS))
    for _, ours in rounds():
        assert daily.digests.items() <= ours.digests.items(), "both must store the same bytes"
    return Race.median((daily.seconds * len(YEAR) / len(SINGLE_DAYS), ours.seconds) for _, ours in rounds())
