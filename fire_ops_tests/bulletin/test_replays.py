"""What was issued stays, and a replay is marked and sees nothing later."""

from pathlib import Path

import pandas as pd
import pytest

from fire_ops import home
from fire_ops.bulletin import archive
from fire_ops.bulletin.gathering import gather
from fire_ops.products.catalog import Pipeline
from fire_ops.products.outlook import issue_days
from fire_ops.schema.days import DAY
from fire_ops_tests.bulletin.cases import issue, opened
from fire_ops_tests.homes import TODAY, fire_ops, on_morning

pytestmark = pytest.mark.long


def issued_files(region):
    root = Path(Pipeline(region).store.root)
    paths = [*root.glob("outlook/**/*.*"), *root.glob("bulletin/*/*"), root / "bulletin" / "latest.html"]
    return {path: path.read_bytes() for path in paths}


def test_a_replay_changes_nothing_that_was_issued_and_sees_no_later_fire(issued, inbox):
    fires = pd.read_csv(path := home.home() / "demo" / f"modis_{TODAY.year}.csv", dtype=str)
    pd.concat([fires, fires.tail(1).assign(acq_date=str(TODAY), acq_time="2319")]).to_csv(path, index=False)
    before = issued_files(issued)
    with on_morning(TODAY + 3 * DAY):
        pages = [
            fire_ops("nightly", "--date", day).split("Bulletin: ")[1].strip()
            for day in (TODAY, TODAY - 5 * DAY)
        ]
    assert before.items() <= issued_files(issued).items()
    assert [Path(page).name for page in pages] == [f"{TODAY}.replay.html", f"{TODAY - 5 * DAY}.html"]
    assert issue_days(Pipeline(issued).store, [TODAY - 5 * DAY, TODAY]) == [TODAY]
    assert not inbox.calls
    with opened(pages[0]) as page:
        assert "was not issued. It shows no fire seen after Thu 14 Aug 2025 05:00" in page.inner_text(
            ".replay"
        )
        assert "een Wed 13 Aug 2025 13:30" in page.inner_text("#fires")
        assert "was issued for" not in page.text_content("body")
    assert "22:19" not in Path(pages[0]).read_text()


def test_a_second_issue_keeps_the_first_and_no_replay_becomes_the_latest(issued):
    folder = Path(Pipeline(issued).store.root, "bulletin")
    first = (folder / "latest.html").read_bytes()
    situation = gather(pipeline := Pipeline(issued, TODAY), TODAY, notices={"weather": ["Something new."]})
    second = Path(archive.issue(pipeline.store, situation)).read_bytes()
    issue(issued, TODAY + DAY, replay=True)
    assert (folder / f"2025/{TODAY}.1.html").read_bytes() == first != second
    assert (folder / "latest.html").read_bytes() == second
    index = (folder / "index.html").read_text()
    assert f'href="2025/{TODAY}.1.html"' in index
    assert index.count("replay, not issued") == 1
