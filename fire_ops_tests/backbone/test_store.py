import json
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.days import between, by_year, stretches
from fire_ops.errors import FireOpsError
from fire_ops.store import Store

DAY = date(2021, 8, 14)
OLD, NEW = {"a": b"old a", "b": b"old b"}, {"a": b"new a", "b": b"new b"}


@pytest.fixture(params=["", "memory://"])
def store(request, tmp_path):
    return Store(f"{request.param}{tmp_path}/store")


def test_a_day_reads_back_with_its_provenance(store):
    store.publish("risk", DAY, OLD, "recipe", {"status": "final"})
    assert store.records("risk", [DAY, date(2021, 8, 15)])[DAY].provenance == {"status": "final"}
    assert (store.read("risk", DAY, "b"), store.days("risk")) == (b"old b", [DAY])


@pytest.mark.parametrize("writes_before_crash", [0, 1, 2])
def test_a_crash_never_publishes_a_mixed_day(store, monkeypatch, writes_before_crash):
    store.publish("risk", DAY, OLD, "old", {})
    write, allowed = store.write, iter(range(writes_before_crash))

    def crashing(path, content):
        next(allowed)
        write(path, content)

    monkeypatch.setattr(store, "write", crashing)
    with pytest.raises(StopIteration):
        store.publish("risk", DAY, NEW, "new", {})
    assert store.records("risk", [DAY]) == {}


def test_a_damaged_file_is_refused_and_withdrawn(store):
    store.publish("risk", DAY, OLD, "old", {})
    store.fs.pipe_file(store.path("risk", DAY, "a"), b"old A")
    with pytest.raises(FireOpsError, match="damaged: run `fire-ops backfill 2021-08-14 2021-08-14`"):
        store.read("risk", DAY, "a")
    assert store.records("risk", [DAY]) == {}


def test_a_day_that_lost_a_file_is_not_published(store):
    store.publish("risk", DAY, OLD, "old", {})
    store.fs.rm_file(store.path("risk", DAY, "b"))
    assert store.records("risk", [DAY]) == {}


def test_a_newer_format_is_refused_untouched(tmp_path):
    (marker := tmp_path / "store.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(FireOpsError, match="format 99"):
        Store(str(tmp_path))
    assert list(Path(tmp_path).iterdir()) == [marker]


@given(st.sets(st.dates(date(2019, 12, 1), date(2020, 3, 5))))
def test_splitting_days_loses_none(days):
    assert [day for run in stretches(days) for day in between(run[0], run[-1])] == sorted(days)
    assert [day for year in by_year(days) for day in year] == sorted(days)
