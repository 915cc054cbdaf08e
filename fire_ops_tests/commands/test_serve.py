import psutil
import pytest
import requests

from fire_ops import home
from fire_ops.registry import Registry
from fire_ops_tests.browser import serving


@pytest.mark.long
def test_serve_shows_a_copied_homes_own_files_and_puts_no_uri_on_a_command_line(island):
    run_id = Registry("demo").champion("occurrence").run_id
    (home.home() / "mlflow/artifacts/demo_occurrence" / run_id / "artifacts" / "mark.txt").write_text(
        "the copy"
    )
    with serving() as (_, mlflow_url):
        shown = requests.get(
            f"{mlflow_url}/get-artifact", {"run_uuid": run_id, "path": "mark.txt"}, timeout=60
        )
        commands = [" ".join(child.cmdline()) for child in psutil.Process().children(recursive=True)]
    assert shown.text == "the copy"
    assert any("mlflow server" in command for command in commands)
    assert not any("sqlite:" in command for command in commands)
