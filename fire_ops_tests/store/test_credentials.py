import traceback
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_ops.credentials import redact, without_credentials
from fire_ops.errors import FireOpsError, OutageError
from fire_ops.registry import Registry
from fire_ops.store import Store
from fire_ops_tests.browser import free_port
from fire_ops_tests.homes import use_home


def told(error):
    """All that a traceback, and so Dagster's log, says of an error."""
    return "".join(traceback.format_exception(error.value))


@given(st.text("XYZ789/@:#?%+=", min_size=1))
def test_no_password_is_shown_however_it_is_typed(password):
    for typed in (password, quote(password, safe="")):
        url = f"sftp://duty:{typed}@host:22/maps"
        assert without_credentials(url) == "sftp://host:22/maps"
        assert not set(redact(f"cannot open {url}", url)) & set("XYZ789")


@pytest.mark.parametrize(
    "url", ["/srv/a:b@c/what?x=1", "file:///srv/a@b", "s3://bucket/a@b", "sftp://host:22/a"]
)
def test_a_place_without_credentials_is_shown_as_it_is(url):
    assert without_credentials(url) == redact(url, url) == url


@pytest.mark.parametrize("password", ["hunter2", "hunter2/hunter2", "hunter2%40hunter2"])
@pytest.mark.parametrize("scheme", ["s3", "ftp", "http", "memory", "unheard"])
def test_a_store_that_fails_never_tells_its_password(tmp_path, monkeypatch, scheme, password):
    use_home(monkeypatch, tmp_path)
    closed = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{closed}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with pytest.raises((FireOpsError, OutageError)) as error:
        Store(f"{scheme}://duty:{password}@{closed}/maps")
    assert "hunter2" not in told(error)


@pytest.mark.parametrize("password", ["hunter2", "hunter2:hunter2"])
@pytest.mark.parametrize("scheme", ["http", "postgresql", "mysql+nodriver", "unheard"])
def test_a_registry_that_fails_never_tells_its_password(tmp_path, monkeypatch, capfd, scheme, password):
    use_home(monkeypatch, tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://duty:{password}@127.0.0.1:{free_port()}/mlflow")
    with pytest.raises(OutageError) as error:
        Registry("demo").champion("occurrence")
    assert "hunter2" not in told(error) + "".join(capfd.readouterr())
