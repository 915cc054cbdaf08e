"""`kill -9` at seeded moments, on one machine and on the stack's store and registry."""

import random
import signal

import pytest

from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import TODAY
from fire_ops_tests.stack import victim
from fire_ops_tests.stack.stack import published

pytestmark = pytest.mark.stack

DAYS = between(TODAY - 5 * DAY, TODAY)
PRODUCTS = ("weather", "feature_grid", "fire_risk", "line_risk")
STALE = {"status": "stale"}


@pytest.fixture(params=[("island", 5), ("stack", 1)], ids=["one machine", "stack"])
def setting(request):
    """The region's products, and how many moments each of the four phases gets."""
    place, count = request.param
    found = request.getfixturevalue(place)
    return (found.demo if place == "stack" else Pipeline(found)), count


def kills(arguments, phase, count, prepare=lambda: None):
    """Run undisturbed, and then yield after each kill, at a seeded moment in each `count`-th of the phase."""
    prepare()
    exit_code, moments = victim.run(arguments, phase)
    assert exit_code == 0
    assert moments >= count
    draw = random.Random(phase)
    for part in range(count):
        prepare()
        moment = 1 + int((part + draw.random()) / count * moments)
        print(f"{phase}: killed at moment {moment} of {moments}")
        assert victim.run(arguments, phase, moment)[0] == -signal.SIGKILL
        yield lambda: victim.run(arguments, phase)[0] == 0


def test_during_a_backfill(setting):
    pipeline, count = setting
    store, expected = pipeline.store, published(pipeline.store)

    def leave_some_days_missing_and_some_stale():
        for name in PRODUCTS:
            for day, record in store.records(name, DAYS).items():
                store.publish(name, day, dict.fromkeys(record.checksums, b"old"), "old", STALE)
            for day in DAYS[::2]:
                store.withdraw(name, day)

    for rerun in kills(
        ["backfill", DAYS[0], DAYS[-1]], "backfill", count, leave_some_days_missing_and_some_stale
    ):
        finished = {name: record for name, record in published(store).items() if record.provenance != STALE}
        assert rerun()
        after = published(store)
        assert {name: each.checksums for name, each in after.items()} == {
            name: each.checksums for name, each in expected.items()
        }
        assert finished.items() <= after.items()  # with their times of publishing


@pytest.mark.parametrize("phase", ["training", "registration"])
def test_during(setting, phase):
    pipeline, count = setting
    registry = pipeline.registry
    champion = registry.champion("occurrence")

    def require_whole_versions():
        for number, tags in registry.tags("occurrence").items():
            version = registry.version("occurrence", number)
            assert (version.checksum, tags["objections"]) == (champion.checksum, "none")
            assert registry.load(version)
            assert registry.file_of(version, "model_card.html")
        assert registry.champion("occurrence") == champion
        return max(registry.tags("occurrence"))

    for rerun in kills(["train", "occurrence", "--until", 2024], phase, count):
        newest = require_whole_versions()
        assert rerun()
        assert (
            int(registry.registered("occurrence").aliases["challenger"])
            == require_whole_versions()
            == newest + 1
        )


def test_while_the_bulletin_is_written(setting):
    pipeline, count = setting
    store, folder = pipeline.store, f"{pipeline.store.root}/bulletin"
    pages = [store.path("bulletin", TODAY, "html"), f"{folder}/latest.html", f"{folder}/index.html"]
    issued = []

    def leave_an_older_edition():
        issued.append(store.fetch(pages))
        for page in pages:
            store.write(page, b"older")

    for rerun in kills(["nightly", "--date", TODAY], "bulletin", count, leave_an_older_edition):
        undisturbed = issued[1]
        assert all(page in (b"older", undisturbed[path]) for path, page in store.fetch(pages).items())
        before = published(store)
        assert rerun()
        assert (store.fetch(pages), published(store)) == (undisturbed, before)
