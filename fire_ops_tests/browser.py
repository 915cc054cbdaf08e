"""A real browser, and the real servers, for tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def open_page(**context_options):
    """Yield a Chromium page that reaches nothing but files and loopback."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        page = browser.new_page(**{"viewport": {"width": 1500, "height": 950}, **context_options})
        page.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), lambda route: route.abort())
        page.set_default_timeout(90_000)
        yield page


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=900, pause_s=0.5):
    """Return the condition's first true result. The limit is only for one that never comes."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause_s)
    return result


def answers(url):
    try:
        return requests.get(url, timeout=5).ok
    except requests.RequestException:
        return False


@contextmanager
def serving():
    """Run `fire-ops serve` for the region in use, and yield the addresses of Dagster and MLflow."""
    ports = free_port(), free_port()
    command = [
        sys.executable,
        "-m",
        "fire_ops",
        "serve",
        f"--dagster-port={ports[0]}",
        f"--mlflow-port={ports[1]}",
    ]
    with subprocess.Popen(command) as process:
        try:
            urls = [f"http://127.0.0.1:{port}" for port in ports]
            wait_for(lambda: process.poll() is not None or all(map(answers, urls)))
            assert process.poll() is None, "serve ended"
            yield urls
        finally:
            process.terminate()
