import os
import subprocess
import sys
from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._utils.schedules import schedule_execution_time_iterator

from fire_ops import home
from fire_ops.config import load_region
from fire_ops.errors import FireOpsError
from fire_ops.orchestration import orphans
from fire_ops.orchestration.build import build_definitions
from fire_ops.orchestration.definitions import definitions as load_definitions
from fire_ops.orchestration.graph import Graph
from fire_ops_tests.conftest import ROOT
from fire_ops_tests.homes import SPAIN, TODAY, fire_ops, use_home


def parents(region):
    graph = build_definitions(Graph(region)).resolve_asset_graph()
    assert all(node.description and node.key.path[0] == region.name for node in graph.asset_nodes)
    return {node.key.path[1]: {key.path[1] for key in node.parent_keys} for node in graph.asset_nodes}


def test_the_graph_of_a_live_region(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path, tmp_path / "region.toml")
    fire_ops("init", "sichuan")
    graph = parents(load_region())
    assert graph["feature_grid"] >= {"era5_weather", "cems_fire_indices", "weather_normals", "static_layers"}
    assert graph["fire_risk"] >= {"feature_grid", "occurrence_champion"}
    assert graph["occurrence_champion"] == {"occurrence_model"}
    assert graph["occurrence_model"] == {"feature_grid", "fire_events"}
    assert graph["line_spans"] == {"region_grid", "static_downloads"}
    assert graph["outlook"] == {"forecast_weather", "feature_grid", "fire_risk", "line_risk"}
    assert graph["bulletin"] >= {"outlook", "fire_risk", "line_risk", "firms_detections"}


def test_what_is_not_configured_is_absent():
    graph = parents(load_region(SPAIN).model_copy(update={"lines": None, "lightning": None}))
    assert not [
        name
        for name in graph
        if name.startswith(("line_spans", "line_risk", "lightning", "cems", "outlook", "forecast"))
    ]


@pytest.mark.parametrize(("offset_h", "start_utc"), [(8, "21:00"), (-8, "13:00"), (5.5, "23:30")])
def test_the_night_runs_at_five_local_time_on_a_day_that_exists(island, offset_h, start_utc):
    region = island.model_copy(update={"utc_offset_hours": offset_h})
    graph = Graph(region)
    definitions = build_definitions(graph)
    schedule = definitions.resolve_schedule_def("demo_every_night")
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING

    midnight = datetime.combine(TODAY, datetime.min.time(), region.timezone)
    tick = next(
        schedule_execution_time_iterator(
            midnight.timestamp(), schedule.cron_schedule, schedule.execution_timezone
        )
    )
    assert f"{tick.astimezone(UTC):%H:%M}" == start_utc
    with dg.partition_loading_context(midnight):
        assert graph.days.get_last_partition_key() == str(TODAY)
    context = dg.build_schedule_context(
        scheduled_execution_time=tick, repository_def=definitions.get_repository_def()
    )
    (request,) = schedule.evaluate_tick(context).run_requests
    assert (request.tags["fire_ops/issue_day"], request.asset_selection) == (str(TODAY), None)


def test_dagsters_own_commands_take_the_top_level_files(tmp_path):
    (tmp_path / "dagster.yaml").write_text((ROOT / "dagster.yaml").read_text())
    assert not dg.DagsterInstance.from_config(str(tmp_path)).telemetry_enabled
    environment = os.environ | {"FIRE_OPS_CONFIG": str(SPAIN), "DAGSTER_HOME": str(tmp_path)}
    listed = subprocess.run(
        [sys.executable, "-m", "dagster", "job", "list"],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "spain_nightly" in listed.stdout, listed.stderr


def test_loading_the_definitions_or_the_help_imports_no_science():
    script = (
        "import sys, fire_ops.cli; assert not {'numpy', 'dagster', 'pydantic'} & set(sys.modules);"
        "from fire_ops.orchestration.definitions import definitions; definitions();"
        "print(*{'xarray', 'geopandas', 'mlflow', 'torch', 'xclim', 'lightgbm'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"FIRE_OPS_CONFIG": str(SPAIN)}
        ).strip()
        == b""
    )


def test_a_run_whose_process_died_leaves_the_queue(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path)
    instance = dg.DagsterInstance.from_config(str(home.dagster_home()))
    run = instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED))
    assert orphans.fail_orphans(instance) == []  # it has yet to reach its first step
    script = f"from {orphans.__name__} import *; claim_until_exit('{run.run_id}'); input('\\n')"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        assert orphans.fail_orphans(instance) == []
        process.kill()
    assert orphans.fail_orphans(instance) == [run.run_id]
    assert instance.get_run_by_id(run.run_id).is_failure


def test_a_folder_of_regions_loads_all_that_are_sound_and_names_the_others(tmp_path, monkeypatch):
    for folder, name in (("north", "north"), ("south", "south"), ("copy", "north"), ("typo", "Typo!")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "region.toml").write_text(
            SPAIN.read_text().replace('name = "spain"', f'name = "{name}"')
        )
    use_home(monkeypatch, tmp_path / "home", tmp_path)
    loaded = load_definitions()
    dg.Definitions.validate_loadable(loaded)
    assert {schedule.name for schedule in loaded.schedules} == {"north_every_night", "south_every_night"}
    with pytest.raises(
        FireOpsError, match=r"copy/region.toml is of the region north.*typo/region.toml: name"
    ):
        loaded.resolve_sensor_def("regions_that_do_not_load")()


def test_a_command_refuses_a_copied_region_that_kept_its_name(tmp_path, monkeypatch):
    (folder := tmp_path / "regions" / "north").mkdir(parents=True)
    (folder / "region.toml").write_text(SPAIN.read_text())
    use_home(monkeypatch, tmp_path / "home", folder / "region.toml")
    assert "is of the region spain" in fire_ops("nightly", ok=False)
