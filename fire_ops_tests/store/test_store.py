import errno
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.errors import FireOpsError, OutageError
from fire_ops.schema.days import between, by_year, stretches
from fire_ops.store import Store

DAY = date(2021, 8, 14)
OLD, NEW = {"a": b"old a", "b": b"old b"}, {"a": b"new a", "b": b"new b"}


@pytest.fixture(params=["", "memory://"])
def store(request, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRE_OPS_HOME", str(tmp_path))
    return Store(f"{request.param}{tmp_path}/store")


def test_a_day_reads_back_with_its_provenance(store):
    store.publish("risk", DAY, OLD, "recipe", {"status": "final"})
    assert store.records("risk", [DAY, date(2021, 8, 15)])[DAY].provenance == {"status": "final"}
    assert (store.read("risk", DAY, "b"), store.days("risk")) == (b"old b", [DAY])


@pytest.mark.parametrize(("step", "survivors"), [("pipe_file", ["old"]), ("mv", [])])
@pytest.mark.parametrize("calls_before_fault", [0, 1, 2])
def test_a_fault_never_publishes_a_mixed_day(store, monkeypatch, step, survivors, calls_before_fault):
    store.publish("risk", DAY, OLD, "old", {})
    owner, step = (Path, "replace") if step == "mv" and store.is_local else (store.fs, step)
    works, allowed = getattr(owner, step), iter(range(calls_before_fault))

    def failing(*arguments):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        works(*arguments)

    monkeypatch.setattr(owner, step, failing)
    with pytest.raises(OutageError, match="free space"):
        store.publish("risk", DAY, NEW, "new", {})
    records = store.records("risk", [DAY]).values()
    assert [record.recipe for record in records if store.intact("risk", DAY, record)] == survivors
    assert len(records) == len(survivors)
    assert not [path for path in store.fs.find(store.root) if path.endswith(".part")]


def test_a_reader_never_misses_or_withdraws_a_day_that_is_being_replaced(store):
    store.publish("risk", DAY, OLD, "old", {})
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(
            lambda: [store.publish("risk", DAY, files, "", {}) for files in (NEW, OLD) * 100]
        )
        while not writer.done():
            assert store.intact("risk", DAY, store.records("risk", [DAY])[DAY])
            assert store.read("risk", DAY, "b") in (b"old b", b"new b")
            time.sleep(0.001)
    assert len(writer.result()) == 200


def test_an_outage_is_not_taken_for_a_missing_day(store, monkeypatch):
    store.publish("risk", DAY, OLD, "old", {})
    with monkeypatch.context() as patch:
        patch.setattr(store.fs, "cat_file", Mock(side_effect=ConnectionError))
        for ask in (lambda: store.records("risk", [DAY]), lambda: store.read("risk", DAY, "a")):
            with pytest.raises(OutageError):
                ask()
    assert store.read("risk", DAY, "a") == b"old a"


def test_a_damaged_file_is_refused_and_withdrawn(store):
    store.publish("risk", DAY, OLD, "old", {})
    store.fs.pipe_file(store.path("risk", DAY, "a"), b"old A")
    with pytest.raises(FireOpsError, match="damaged: run `fire-ops backfill 2021-08-14 2021-08-14`"):
        store.read("risk", DAY, "a")
    assert store.records("risk", [DAY]) == {}


def test_asking_for_a_file_that_a_day_lacks_leaves_the_day(store):
    store.publish("risk", DAY, OLD, "old", {})
    store.write(store.path("risk", DAY, "stray"), b"of an older edition")
    for suffix in ("c", "stray"):
        with pytest.raises(FireOpsError, match="missing or damaged"):
            store.read("risk", DAY, suffix)
    assert store.read("risk", DAY, "a") == b"old a"


@pytest.mark.parametrize("suffix", ["a", "json"])
@pytest.mark.parametrize("fault", ["absent", "empty", "short", "garbled"])
def test_a_passing_read_fault_leaves_the_day(store, monkeypatch, suffix, fault):
    store.publish("risk", DAY, OLD, "old", {})
    works, noise = store.fs.cat_file, random.Random(0)

    def faulty(path, *arguments):
        content = works(path, *arguments)
        if not path.endswith(f".{suffix}"):
            return content
        if fault == "absent":
            raise FileNotFoundError(path)
        return {"empty": b"", "short": content[:3], "garbled": noise.randbytes(len(content))}[fault]

    with monkeypatch.context() as patch:
        patch.setattr(store.fs, "cat_file", faulty)
        with pytest.raises(FireOpsError, match="missing or damaged"):
            store.read("risk", DAY, "a")
    assert store.read("risk", DAY, "a") == b"old a"


@pytest.mark.parametrize("before", ["absent", "damaged"])
def test_a_day_that_is_published_during_a_failing_read_stays(store, monkeypatch, before):
    if before == "damaged":
        store.publish("risk", DAY, OLD, "old", {})
        store.write(store.path("risk", DAY, "a"), b"old A")
    fetch, looks, writers = store.fetch, count(1), []

    def overtaken(paths):
        found = fetch(paths)
        if next(looks) == 2:
            writers.append(pool.submit(Store(store.url).publish, "risk", DAY, OLD, "old", {}))
            wait(writers, timeout=0.2)  # it ends here unless it waits for the reader
        return found

    monkeypatch.setattr(store, "fetch", overtaken)
    with ThreadPoolExecutor() as pool, pytest.raises(FireOpsError, match="missing or damaged"):
        store.read("risk", DAY, "a")
    assert store.read("risk", DAY, "a") == b"old a"


def test_a_day_that_lost_a_file_is_not_published(store):
    store.publish("risk", DAY, OLD, "old", {})
    store.fs.rm_file(store.path("risk", DAY, "b"))
    assert store.records("risk", [DAY]) == {}


def test_an_older_store_takes_the_new_format_only_when_it_is_written_to(tmp_path):
    (marker := tmp_path / "store.json").write_text(json.dumps({"format_version": 1}))
    store = Store(str(tmp_path))
    assert (store.records("risk", [DAY]), json.loads(marker.read_text())) == ({}, {"format_version": 1})
    store.publish("risk", DAY, OLD, "old", {})
    assert json.loads(marker.read_text()) == {"format_version": 2}


def test_a_newer_format_is_refused_untouched(tmp_path):
    (marker := tmp_path / "store.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(FireOpsError, match="format 99"):
        Store(str(tmp_path))
    assert list(Path(tmp_path).iterdir()) == [marker]


@given(st.sets(st.dates(date(2019, 12, 1), date(2020, 3, 5))))
def test_splitting_days_loses_none(days):
    assert [day for run in stretches(days) for day in between(run[0], run[-1])] == sorted(days)
    assert [day for year in by_year(days) for day in year] == sorted(days)


@pytest.mark.parametrize("at_once", [1, 3])
def test_many_days_are_published_checked_and_read_together(store, at_once):
    store.at_once, days = at_once, between(date(2020, 12, 25), date(2021, 1, 4))
    store.publish_days("risk", ((day, {"a": str(day).encode()}, "", {}) for day in days))
    assert list(store.read_days("risk", days, "a")) == [str(day).encode() for day in days]
    store.write(store.path("risk", days[4], "a"), b"other")
    assert store.damaged("risk", store.records("risk", days)) == [days[4]]
    with pytest.raises(FireOpsError, match=f"{days[4]}.a is missing or damaged"):
        list(store.read_days("risk", days, "a"))


def test_a_rewritten_file_changes_only_if_the_block_succeeds(store):
    def shout(refuse):
        with store.rewriting(path) as (old, draft):
            draft.write_bytes(old.read().upper())
            assert store.files() == [path]
            if refuse:
                raise FireOpsError

    store.write(path := f"{store.root}/bulletin/latest.json", b"calm")
    with pytest.raises(FireOpsError):
        shout(refuse=True)
    assert store.fetch([path]) == {path: b"calm"}
    shout(refuse=False)
    assert store.fetch(store.fs.find(store.root)) == {path: b"CALM"}
