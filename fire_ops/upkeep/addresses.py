"""The doctor's checks of the addresses of alerts, which it reads and never calls."""

from urllib.parse import urlsplit

import requests

from fire_ops.bulletin.alerts import ALERT_URLS, HEARTBEAT_URL, setting
from fire_ops.errors import FireOpsError


def count_alert_addresses(region_name: str) -> int:
    """Refuse an address that could never be sent to. Each is a secret, and so goes by its number."""
    import apprise  # it loads a hundred services

    urls = setting(ALERT_URLS, region_name).split()
    for number, url in enumerate(urls, 1):
        if not apprise.Apprise().add(url):
            raise FireOpsError(f"Address {number} of {ALERT_URLS} is none that Apprise knows: correct it.")
    return len(urls)


def has_heartbeat(region_name: str) -> bool:
    """Refuse an address that could never be pinged."""
    if url := setting(HEARTBEAT_URL, region_name):
        try:
            scheme = urlsplit(requests.Request("GET", url).prepare().url or "").scheme
        except ValueError:
            scheme = None
        if scheme not in ("http", "https"):
            raise FireOpsError(f"{HEARTBEAT_URL} is no web address: give one that begins with https://.")
    return bool(url)
