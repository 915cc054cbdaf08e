"""A home that was restored without its downloads."""

import shutil
from datetime import date

import pytest

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.products.catalog import Pipeline
from fire_ops.schema.days import DAY, between
from fire_ops.training import labelled
from fire_ops_tests.homes import edit_region, fire_ops
from fire_ops_tests.sources.test_live_region import FIRST_NIGHT, SMALL, live_region, night, on
from fire_ops_tests.standins.world import World

DAYS = between(FIRST_NIGHT - 45 * DAY, FIRST_NIGHT - 7 * DAY)
PRODUCTS = ("weather", "cems_fire_indices", "detections", "fire_events")


def published():
    pipeline = Pipeline(load_region())
    return {name: getattr(pipeline, name).records(DAYS) for name in PRODUCTS}


@pytest.fixture
def restored(tmp_path, monkeypatch):
    """The stand-ins, at the time of a night whose recent days are published. Only the static layers are on disk."""
    with live_region(tmp_path, monkeypatch, SMALL, World()) as services, on(FIRST_NIGHT, services):
        pipeline = Pipeline(load_region())
        pipeline.region_grid.update()
        pipeline.static_downloads.fetch("land_cover")
        for product in (pipeline.weather, pipeline.cems_fire_indices, pipeline.detections):
            product.fetch(DAYS)
            product.update(DAYS)
        pipeline.fire_events.update(DAYS)
        assert [list(records) for records in published().values()] == [DAYS] * len(PRODUCTS)
        for folder in home.home().glob("downloads/*/"):
            if folder.name != pipeline.region.name:
                shutil.rmtree(folder)
        yield services


@pytest.mark.long
def test_published_days_outlast_their_downloads(restored):
    before = published()
    for server in (restored.cds, restored.ewds, restored.firms):  # forecasts work, and must not stand in
        server.fail(".", "503")
    output, _ = night(FIRST_NIGHT, restored)
    assert "keeps failing" in output
    assert published() == before
    edit_region("[downloads]", "[downloads]\nbackfill_deadline_s = 0.5")
    assert "keeps failing" in fire_ops("backfill", DAYS[0], DAYS[-1], ok=False)
    assert published() == before

    # The steps that follow a fetch which brings nothing, as when CEMS is suspended.
    pipeline = Pipeline(load_region())
    for product in (getattr(pipeline, name) for name in PRODUCTS):
        assert product.update(DAYS, force=product is not pipeline.fire_events) == []
        product.require_current(DAYS)
    assert published() == before
    assert not pipeline.weather.pending(DAYS)
    assert set(DAYS) <= set(labelled.labelled_days(pipeline, date(2026, 1, 1), 2026))

    restored.firms.mend()
    pipeline = Pipeline(load_region(), FIRST_NIGHT)
    pipeline.detections.fetch(pipeline.detections.not_final([], FIRST_NIGHT))
    assert list(pipeline.detections.origins(DAYS)) == DAYS


@pytest.mark.parametrize(("old", "new"), [('["NOAA-20"]', '["NOAA-21"]'), ("101.8", "102.4")])
def test_days_of_another_satellite_or_area_do_not_stand(restored, old, new):
    pipeline = Pipeline(edit_region(old, new))
    pipeline.region_grid.update()
    pipeline.detections.update(DAYS)
    assert published()["detections"] == {}
