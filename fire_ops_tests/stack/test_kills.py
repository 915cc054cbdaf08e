"""`kill -9` at seeded moments, on one machine and on the stack's store and registry."""

import os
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
MONTH = f"{TODAY:%Y-%m}"
PRODUCTS = ("weather", "feature_grid", "fire_risk", "line_risk")
STALE = {"status": "stale"}


def on_both(*marks):
    """Run on one machine, and with some marks on the stack."""
    places = [pytest.param("island", id="one machine"), pytest.param("stack", marks=marks)]
    return pytest.mark.parametrize("setting", places, indirect=True)


@pytest.fixture
def setting(request):
    """The region's products, and how many moments each of the four phases gets."""
    found = request.getfixturevalue(request.param)
    pipeline = found.demo if request.param == "stack" else Pipeline(found)
    return pipeline, int(os.environ.get("FIRE_OPS_TEST_SEEDS", "1"))


def kills(arguments, phases, count, prepare=lambda: None):
    """Run undisturbed, and then yield after each kill, at a seeded moment in each `count`-th of each phase."""
    prepare()
    exit_code, moments = victim.run(arguments, phases)
    assert exit_code == 0
    for phase, total in moments.items():
        assert total >= count
        draw = random.Random(phase)
        for part in range(count):
            prepare()
            moment = 1 + int((part + draw.random()) / count * total)
            print(f"{phase}: killed at moment {moment} of {total}")
            assert victim.run(arguments, phases, (phase, moment))[0] == -signal.SIGKILL
            yield


def succeeds(arguments):
    return victim.run(arguments, [])[0] == 0


@on_both()
def test_during_a_backfill(setting):
    pipeline, count = setting
    store, expected = pipeline.store, published(pipeline.store, MONTH)

    def leave_some_days_missing_and_some_stale():
        for name in PRODUCTS:
            for day, record in store.records(name, DAYS).items():
                store.publish(name, day, dict.fromkeys(record.checksums, b"old"), "old", STALE)
            for day in DAYS[::2]:
                store.withdraw(name, day)

    command = ["backfill", DAYS[0], DAYS[-1]]
    for _ in kills(command, ["backfill"], count, leave_some_days_missing_and_some_stale):
        finished = {name: each for name, each in published(store, MONTH).items() if each.provenance != STALE}
        assert succeeds(command)
        after = published(store, MONTH)
        assert {name: each.checksums for name, each in after.items()} == {
            name: each.checksums for name, each in expected.items()
        }
        assert finished.items() <= after.items()  # with their times of publishing


@on_both(pytest.mark.study)
def test_during_training_and_registration(setting):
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

    command = ["train", "occurrence", "--until", 2024]
    for _ in kills(command, ["training", "registration"], count):  # each starts from what the last one left
        newest = require_whole_versions()
    assert succeeds(command)
    challenger = int(registry.registered("occurrence").aliases["challenger"])
    assert challenger == require_whole_versions() == newest + 1


@on_both(pytest.mark.study)
def test_while_the_bulletin_is_written(setting):
    pipeline, count = setting
    store, folder = pipeline.store, f"{pipeline.store.root}/bulletin"
    pages = [store.path("bulletin", TODAY, "html"), f"{folder}/latest.html", f"{folder}/index.html"]
    command, issued = ["nightly", "--date", TODAY], []
    assert TODAY in store.days("bulletin") or succeeds(command)

    def leave_an_older_edition():
        issued.append(store.fetch(pages))
        for page in pages:
            store.write(page, b"older")

    for _ in kills(command, ["bulletin"], count, leave_an_older_edition):
        undisturbed = issued[1]
        assert b"older" not in undisturbed.values()
        assert all(page in (b"older", undisturbed[path]) for path, page in store.fetch(pages).items())
        before = published(store)
        assert succeeds(command)
        assert (store.fetch(pages), published(store)) == (undisturbed, before)
