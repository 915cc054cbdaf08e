"""What Dagster says of each partition is true of the store."""

import shutil
from datetime import date

import dagster as dg
import pytest
import xarray as xr
from dagster._core.errors import DagsterExecutionInterruptedError

from fire_ops import home
from fire_ops.errors import FireOpsError
from fire_ops.orchestration.backfills import range_tags
from fire_ops.orchestration.runs import Runner
from fire_ops.products import plan
from fire_ops.products.catalog import Pipeline
from fire_ops.products.risk import FireRisk
from fire_ops.schema.days import DAY, between
from fire_ops_tests.homes import TODAY, edit_region, fire_ops, on_morning

pytestmark = pytest.mark.long

WEEK = between(TODAY - 6 * DAY, TODAY)
MARCH = between(date(2025, 3, 1), date(2025, 3, 6))


@pytest.fixture
def runner(island):
    """Runs the island without its forecasts, which would stand in for the days after `TODAY`."""
    return Runner(edit_region('[forecast]\nsource = "files"\nfiles = "forecasts/*.nc"', ""), print)


def statuses(runner, name, days):
    """Return Dagster's status of each day, by its first letter, or "-" for a missing one."""
    graph = runner.graph
    found = runner.instance.get_status_by_partition(graph.keys[name], list(map(str, days)), graph.days)
    return "".join(status.name[0] if status else "-" for status in map((found or {}).get, map(str, days)))


def look(runner, cursor=None):
    """Run the sensor, and return its cursor and what the check days_are_current says of each asset."""
    repository = runner.definitions.get_repository_def()
    context = dg.build_sensor_context(runner.instance, cursor, resources=runner.definitions.resources)
    tick = repository.get_sensor_def("demo_stale_days").evaluate_tick(context)
    checks = [event for event in tick.asset_events if isinstance(event, dg.AssetCheckEvaluation)]
    return tick.cursor, {check.asset_key.path[-1]: check.description for check in checks}


def test_a_night_without_its_maps_marks_no_day_that_has_no_file(island):
    (store := Pipeline(island).store).withdraw("weather", TODAY - 40 * DAY)
    for name in ("feature_grid", "fire_risk", "line_risk"):
        shutil.rmtree(f"{store.root}/{name}")
    shutil.rmtree(home.dagster_home())
    with on_morning():
        runner = Runner(island, print)
        fire_ops("nightly", ok=False)
        assert (statuses(runner, "weather", WEEK), statuses(runner, "fire_risk", WEEK)) == ("M" * 7, "-" * 7)
        fire_ops("backfill", TODAY - 40 * DAY, TODAY - 40 * DAY)
        assert "Warning" not in fire_ops("nightly")  # what was mended is not blamed again
    assert statuses(runner, "fire_risk", WEEK) == "M" * 7


def test_a_failed_range_leaves_its_intact_days_materialized(runner):
    assert "no complete weather" in fire_ops("backfill", WEEK[-2], TODAY + 2 * DAY, ok=False)
    for name in ("weather", "fire_risk", "line_risk"):
        assert statuses(runner, name, between(WEEK[-2], TODAY + 2 * DAY)) == "MMFF"


def test_an_interrupted_range_shows_the_days_that_it_published(runner, monkeypatch):
    make = FireRisk.make

    def interrupted(self, recipes):
        yield from make(self, dict(list(recipes.items())[:4]))
        raise DagsterExecutionInterruptedError

    monkeypatch.setattr(FireRisk, "make", interrupted)
    with pytest.raises(KeyboardInterrupt):
        runner.backfill(MARCH[0], MARCH[-1])
    assert statuses(runner, "fire_risk", MARCH) == "MMMMFF"


def test_a_killed_run_is_put_right_by_the_sensor(runner, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fire_ops.orchestration.events.Reporter.after_failure", lambda *_: None)
        fire_ops("backfill", TODAY, TODAY + DAY, ok=False)
    assert statuses(runner, "line_risk", [TODAY, TODAY + DAY]) == "FF"
    look(runner)
    assert statuses(runner, "line_risk", [TODAY, TODAY + DAY]) == "MF"


def test_a_corrected_input_shows_as_stale_and_exactly_that_is_refreshed(island, runner):
    fire_ops("backfill", TODAY - 30 * DAY, TODAY)
    cursor, said = look(runner)
    assert set(said.values()) == {None}
    assert look(runner, cursor)[1] == {}

    weather = xr.load_dataset(path := home.home() / "demo" / "weather_2025.nc")
    weather["tasmax"].loc[str(WEEK[4])] += 1
    weather.to_netcdf(path)
    Pipeline(island).store.withdraw("fire_events", WEEK[0])
    cursor, said = look(runner, cursor)
    later = f"Stale: {WEEK[4]} to {TODAY}."
    assert {name: text for name, text in said.items() if text} == {
        "local_weather": f"Stale: {WEEK[4]}.",
        "fire_events": f"No longer in the store: {WEEK[0]}.",
        **dict.fromkeys(("feature_grid", "fire_risk", "lightning_index", "line_risk"), later),
    }
    Runner(runner.region, (lines := []).append).run("refresh", "")
    assert "local_weather 1, feature_grid 3, fire_events 1, fire_risk 3, " in lines[0]
    assert set(look(runner, cursor)[1].values()) == {None}


def test_line_risk_alone_is_made_from_the_champion_of_now(island, runner):
    fire_ops("train", "occurrence", "--until", 2025)
    fire_ops("promote", "occurrence", 2)
    assert plan.stale(Pipeline(island))["line_risk"] == between(TODAY - 30 * DAY, TODAY)
    runner.run("backfill", "", range_tags([TODAY]), asset_selection=[runner.graph.keys["line_risk"]])
    assert Pipeline(island).line_risk.require([TODAY])[TODAY].provenance["model_version"] == 2


def test_with_one_of_two_champions_the_other_map_stays_missing(island, runner):
    Pipeline(island).registry.client.delete_registered_model_alias("demo_lightning", "champion")
    runner.run("backfill", "", range_tags(MARCH[:1]))
    assert [statuses(runner, name, MARCH[:1]) for name in ("line_risk", "lightning_index")] == ["M", "-"]
    with pytest.raises(FireOpsError, match="no champion"):
        runner.run(
            "backfill", "", range_tags(MARCH[:1]), asset_selection=[runner.graph.keys["lightning_index"]]
        )


def test_a_changed_setting_makes_its_layer_and_all_that_follows_stale(island):
    stale = plan.stale(
        Pipeline(edit_region('files = "lines.geojson"', 'files = "lines.geojson"\nmax_span_m = 500'))
    )
    assert (stale["line_spans"], len(stale["line_risk"])) == ([], 31)
    assert "fire_risk" not in stale
