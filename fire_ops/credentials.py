"""Keep the user name, password and tokens of a URL out of whatever is shown or logged."""

import re
from urllib.parse import unquote

# A password may be typed with a bare `/` or `@`, as keys of object stores have.
_LOGIN = re.compile(r"(?<=://)(?:[^/:@]*:.*|[^/]*)@")
_QUERY = re.compile(r"\?\w+=.*")


def credentials_of(url: str) -> list[str]:
    """Return the parts of a URL that may be secret. A plain path has none."""
    return _LOGIN.findall(url) + _QUERY.findall(_LOGIN.sub("", url)) if "://" in url else []


def without_credentials(url: str) -> str:
    """Return a URL as it may be shown."""
    for secret in credentials_of(url):
        url = url.replace(secret, "", 1)
    return url


def redact(text: str, url: str) -> str:
    """Hide a URL's credentials in a library's message, which may quote them in part, or decoded."""
    words = {word for secret in credentials_of(url) for word in re.findall(r"[^:/@?#&=]+", secret)}
    for word in sorted({*words, *map(unquote, words)}, key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])", "***", text)
    return text
