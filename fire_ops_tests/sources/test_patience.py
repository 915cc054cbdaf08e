"""A backfill against services that fail for longer than one fetch bears."""

from datetime import date

import pytest

from fire_ops.config import load_region
from fire_ops.products import plan
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import between
from fire_ops_tests.homes import edit_region, fire_ops
from fire_ops_tests.sources.test_live_region import FIRST_NIGHT, SMALL, live_region, on
from fire_ops_tests.standins.server import Reply
from fire_ops_tests.standins.world import World

DAYS = between(date(2025, 2, 27), date(2025, 3, 3))


@pytest.fixture
def small(tmp_path, monkeypatch, pauses):
    with live_region(tmp_path, monkeypatch, SMALL, World()) as services, on(FIRST_NIGHT, services):
        yield services


def backfill(*names, days=DAYS, **options):
    pipeline = Pipeline(load_region())
    list(plan.backfill(pipeline, dict.fromkeys(names, days), **options))
    return [list(getattr(pipeline, name).records(days)) for name in names]


def test_it_outlasts_failed_jobs_full_queues_outages_and_quotas(small, pauses, caplog):
    small.cds.outcomes = ["failed"] * 3 + ["rejected"] * 5
    small.cds.fail("execution", "503", times=7)
    small.firms.fail("area", Reply("Exceeding allowed transaction limit."), times=9)
    assert backfill("weather", "detections") == [DAYS, DAYS]
    assert len(small.cds.jobs) == 9
    assert "quota is used up. Trying again in" in caplog.text
    assert max(pauses) == pytest.approx(60 * load_region().downloads.pause_s)


def test_it_ends_at_the_deadline_with_what_has_come_published(small, pauses):
    edit_region("pause_s = 0.01", "pause_s = 10\nbackfill_deadline_s = 500")
    small.cds.outcomes = ["successful"] + ["failed"] * 1000
    days = [date(2024, 2, 15), date(2025, 2, 15)]
    with pytest.raises(plan.BackfillError, match=r"The job has failed|at the deadline"):
        backfill("weather", days=days)
    assert 250 < sum(pauses) <= 500
    assert list(Pipeline(load_region()).weather.records(days)) == days[1:]


def test_a_night_and_a_wrong_key_do_not_wait(small, monkeypatch):
    small.cds.outcomes = ["failed"] * 3
    with pytest.raises(plan.BackfillError, match="The job has failed"):
        backfill("weather", patient=False)
    monkeypatch.setenv("CDSAPI_KEY", "another")
    with pytest.raises(plan.BackfillError, match="rejected the key"):
        backfill("weather")
    assert len(small.cds.jobs) == 2


@pytest.mark.parametrize("fault", ["down", "unlicensed", "stuck"])
def test_cems_holds_up_nothing_and_comes_later(small, pauses, caplog, fault):
    edit_region("pause_s = 0.01", "pause_s = 10")
    if fault == "down":
        small.ewds.fail(".", "503")
    small.ewds.licensed, small.ewds.stuck = fault != "unlicensed", fault == "stuck"
    assert backfill("cems_fire_indices", "detections") == [[], DAYS]
    assert "Going on without the rest of CEMS" in caplog.text
    assert sum(pauses) < load_region().downloads.cems_wait_s

    small.ewds.mend()
    small.ewds.licensed, small.ewds.stuck, small.ewds.queue_polls = True, False, 20  # longer than that wait
    assert backfill("cems_fire_indices") == [DAYS]
    assert len(small.ewds.jobs) == 1


def test_a_start_without_a_key_says_so_before_any_download(small, monkeypatch, tmp_path):
    monkeypatch.setenv("CDSAPI_KEY", "")
    monkeypatch.setenv("CDSAPI_RC", str(tmp_path / "none"))
    assert "set CDSAPI_KEY" in fire_ops("start", ok=False)
    assert not any(server.calls for server in small.servers)
