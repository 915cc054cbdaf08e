"""The names that users' programs rely on. After a change that is meant, run this with FIRE_OPS_UPDATE_SNAPSHOTS=1."""

import json
import os
import re
from pathlib import Path

import click
import pytest

from fire_ops.cli import main
from fire_ops.config import Region, load_region
from fire_ops.orchestration.definitions import of_regions
from fire_ops.orchestration.graph import Graph
from fire_ops.products.catalog import diagram
from fire_ops_tests.conftest import ROOT
from fire_ops_tests.homes import SPAIN, fire_ops

SNAPSHOTS = Path(__file__).with_name("snapshots")
UPDATING = bool(os.environ.get("FIRE_OPS_UPDATE_SNAPSHOTS"))


def definitions():
    fire_ops("init", "sichuan")
    repository = of_regions(Graph(load_region()), Graph(load_region(SPAIN), SPAIN)).get_repository_def()
    lines = [
        f"asset {node.key.to_user_string()} <- {' '.join(sorted(key.path[-1] for key in node.parent_keys))}".strip()
        for node in repository.asset_graph.asset_nodes
    ]
    lines += [f"check {key.to_user_string()}" for key in repository.asset_graph.asset_check_keys]
    lines += [f"job {name}" for name in repository.job_names if not name.startswith("__")]
    lines += [f"schedule {each.name}" for each in repository.schedule_defs]
    return "\n".join(sorted([*lines, *(f"sensor {each.name}" for each in repository.sensor_defs)]))


def help_texts(command=main, parent=None):
    context = click.Context(command, parent, command.name if parent else "fire-ops", terminal_width=100)
    inner = (help_texts(each, context) for _, each in sorted(getattr(command, "commands", {}).items()))
    return "\n\n".join([command.get_help(context), *inner])


def region_schema():
    """Each key with its type, limits and default, one a line."""
    schema = Region.model_json_schema()
    return "\n".join(
        f"{section}.{key} {json.dumps({name: value for name, value in about.items() if name != 'title'})}"
        for section, table in sorted({"Region": schema, **schema["$defs"]}.items())
        for key, about in table.get("properties", {}).items()
    )


@pytest.mark.parametrize("take", [definitions, help_texts, region_schema])
def test_they_are_as_committed(take, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRE_OPS_HOME", str(tmp_path))
    monkeypatch.setenv("FIRE_OPS_CONFIG", str(tmp_path / "region.toml"))
    path, text = SNAPSHOTS / f"{take.__name__}.txt", take() + "\n"
    if UPDATING:
        path.write_text(text, "utf-8")
    assert text == path.read_text("utf-8")


def test_the_manuals_diagram_is_the_catalogs():
    page, block = ROOT / "docs" / "architecture.md", f"```mermaid\n{diagram()}\n```"
    if UPDATING:
        page.write_text(
            re.sub(r"```mermaid\n.*?```", block, page.read_text("utf-8"), flags=re.DOTALL), "utf-8"
        )
    assert block in page.read_text("utf-8")
