"""What would be left after a power cut: only what was synced, under names whose folders were synced."""

import os
from datetime import date
from pathlib import Path

import pytest

from fire_ops.disk import replacing
from fire_ops.sources.web import load_notes, save_notes
from fire_ops.store import Store

DAY = date(2021, 8, 14)


@pytest.fixture
def after_power_cut(tmp_path, monkeypatch):
    """Watch every sync, and return a function that gives a file's content as the disk holds it."""
    monkeypatch.setenv("FIRE_OPS_HOME", str(tmp_path / "home"))
    on_disk, fsync = {}, os.fsync

    def watched(descriptor):
        fsync(descriptor)
        path = Path(f"/proc/self/fd/{descriptor}")
        on_disk[path.stat().st_ino] = (
            {entry.name: entry.inode() for entry in os.scandir(path)} if path.is_dir() else path.read_bytes()
        )

    def content(path):
        found = on_disk[tmp_path.stat().st_ino]
        for name in Path(path).relative_to(tmp_path).parts:
            found = on_disk.get(found.get(name)) if found else None
        return found

    monkeypatch.setattr(os, "fsync", watched)
    return content


def test_a_day_is_on_the_disk_once_it_is_published_replaced_or_withdrawn(tmp_path, after_power_cut):
    store = Store(str(tmp_path / "data" / "region"))
    record = Path(store.path("risk", DAY, "json"))
    for recipe, content in enumerate((b"first", b"second", b"second")):
        store.publish("risk", DAY, {"a": content}, str(recipe), {})
        assert after_power_cut(store.path("risk", DAY, "a")) == content
        assert after_power_cut(record) == record.read_bytes()
    store.withdraw("risk", DAY)
    assert after_power_cut(record) is None


def test_a_replaced_file_is_on_the_disk_and_a_failed_draft_leaves_nothing(tmp_path, after_power_cut):
    with replacing(target := tmp_path / "downloads" / "era5" / "month.nc") as draft:
        draft.write_bytes(b"whole")
    with pytest.raises(ZeroDivisionError), replacing(target) as draft:
        draft.write_bytes(b"half" * (1 // 0))
    assert after_power_cut(target) == target.read_bytes() == b"whole"
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("damaged", [b"", b'{"2021-', b"[]", b"\xff\0"])
def test_damaged_notes_count_as_none(tmp_path, damaged):
    save_notes(path := tmp_path / "days.json", {"2021-08-14": 3})
    assert load_notes(path) == {"2021-08-14": 3}
    path.write_bytes(damaged)
    assert load_notes(path) == {}
