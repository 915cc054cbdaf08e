"""Calls to a web service that end by a deadline, retry passing faults, and never show the key."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import filelock
import requests
import tenacity
from pydantic import TypeAdapter, ValidationError

from fire_ops.credentials import without_credentials
from fire_ops.disk import replacing
from fire_ops.errors import FireOpsError

T = TypeVar("T")
log = logging.getLogger(__name__)
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}


@dataclass(frozen=True)
class RequestLimits:
    """How long to bear with a service. The pause between tries doubles each time."""

    deadline_s: float = 3600  # for one whole fetch, queueing included
    timeout_s: float = 60  # of silence on a connection
    tries: int = 5
    pause_s: float = 10


DEFAULT_LIMITS = RequestLimits()


class PassingError(Exception):
    """A fault that another try may mend."""


class UnavailableError(FireOpsError):
    """The service is failing or busy for now, so that a later attempt may succeed."""


class RefusedError(FireOpsError):
    """The service understood the request and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Redactor(logging.Filter):
    """Hides keys in urllib3's log, which has every URL."""

    def __init__(self) -> None:
        super().__init__()
        self.keys: set[str] = set()

    def redact(self, text: str) -> str:
        for key in self.keys:
            text = text.replace(key, "<key>")
        return " ".join(map(without_credentials, text.split(" "))) if "@" in text else text

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.redact(record.getMessage()), ()
        return True


_redactor = _Redactor()
for _name in ("urllib3.connection", "urllib3.connectionpool"):
    logging.getLogger(_name).addFilter(_redactor)


class _Session(requests.Session):
    """Gives every request a timeout, also those of libraries that set none."""

    def __init__(self, timeout_s: Callable[[], float]) -> None:
        super().__init__()
        self.timeout_s = timeout_s

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        options["timeout"] = self.timeout_s()
        return super().send(request, **options)


_shared_end = ContextVar("shared_end", default=math.inf)


@contextmanager
def one_deadline(seconds: float) -> Iterator[Callable[[], bool]]:
    """End every service that the block opens by the same time. This gives a test of whether that has come."""
    token = _shared_end.set(end := time.monotonic() + seconds)
    try:
        yield lambda: time.monotonic() >= end
    finally:
        _shared_end.reset(token)


class Service:
    """One spell of work with a service. Its deadline runs from its creation."""

    def __init__(self, name: str, limits: RequestLimits, key: str = "") -> None:
        self.name = name
        self.limits = limits
        self.session = _Session(lambda: min(limits.timeout_s, self.seconds_left()))
        self._end = min(time.monotonic() + limits.deadline_s, _shared_end.get())
        if key:
            _redactor.keys.add(key)

    def seconds_left(self) -> float:
        left_s = self._end - time.monotonic()
        if left_s <= 0:
            raise FireOpsError(
                f"{self.name} did not finish within {self.limits.deadline_s:g} s: "
                "run again to carry on from here, or raise the deadline"
            )
        return left_s

    @contextmanager
    def alone_in(self, folder: Path) -> Iterator[None]:
        """Keeps other processes from downloading into the folder meanwhile."""
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(folder / ".lock", timeout=self.seconds_left()):
                yield
        except filelock.Timeout:
            raise UnavailableError(
                f"Another run is still fetching {self.name}: run again when it ends"
            ) from None

    def call(self, action: Callable[[], T]) -> T:
        """The action's result, after as many tries as the limits allow."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_passing),
            stop=tenacity.stop_after_attempt(self.limits.tries)
            | tenacity.stop_before_delay(self.seconds_left()),
            wait=self._pause_s,
            before_sleep=lambda state: log.warning("%s: %s; trying again", self.name, _cause(_fault(state))),
            reraise=True,
        )
        try:
            return retrying(action)
        except (requests.RequestException, PassingError) as fault:
            error = self._explain(fault)
        raise error  # outside the handler, since a chained exception would carry the URL and its key

    def first_bytes(self, url: str) -> bytes | None:
        """How the file at an address begins, or None if there is none."""

        def attempt() -> bytes | None:
            with self.session.get(url, stream=True) as reply:
                if reply.status_code == requests.codes.not_found:
                    return None
                reply.raise_for_status()
                return next(reply.iter_content(200), b"")

        return self.call(attempt)

    def copy(self, url: str, file: BinaryIO, headers: dict[str, str] | None = None) -> None:
        """One try at appending a reply to a file."""
        with self.session.get(url, headers=headers, stream=True) as reply:
            if not reply.ok:
                raise requests.HTTPError(f"status {reply.status_code} {reply.text[:200]}", response=reply)
            for chunk in reply.iter_content(2**16):
                self.seconds_left()
                file.write(chunk)

    def download(self, url: str, target: Path, is_expected: Callable[[bytes], bool]) -> Path:
        """Writes the whole file or nothing. `is_expected` judges its first bytes."""

        def attempt() -> None:
            with replacing(target) as draft, draft.open("w+b") as file:
                self.copy(url, file)
                file.seek(0)
                if not is_expected(start := file.read(200)):
                    raise PassingError(f"a page in place of data: {start.decode('ascii', 'ignore')}")

        self.call(attempt)
        return target

    def _pause_s(self, state: tenacity.RetryCallState) -> float:
        reply = getattr(_fault(state), "response", None)
        asked_s = "" if reply is None else reply.headers.get("Retry-After", "")
        return int(asked_s) if asked_s.isdigit() else self.limits.pause_s * 2 ** (state.attempt_number - 1)

    def _explain(self, fault: Exception) -> FireOpsError:
        if is_passing(fault):
            return UnavailableError(
                f"{self.name} keeps failing ({_cause(fault)}): check the address, the proxy and the "
                "service's status, then run again"
            )
        return RefusedError(
            f"{self.name} refused the request ({_cause(fault)}): check the source's address and settings",
            status_of(fault),
        )


def _fault(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def status_of(fault: BaseException) -> int:
    """Return the HTTP status that came with a fault, or 0."""
    reply = getattr(fault, "response", None)
    return 0 if reply is None else reply.status_code


def is_passing(fault: BaseException) -> bool:
    """Tell whether another try may mend a fault."""
    if isinstance(fault, requests.HTTPError) and fault.response is not None:
        return fault.response.status_code in PASSING_STATUSES
    cut = requests.exceptions.ChunkedEncodingError
    return isinstance(
        fault, PassingError | requests.ConnectionError | requests.Timeout | requests.JSONDecodeError | cut
    )


def _cause(fault: BaseException | None) -> str:
    known: dict[type, str] = {
        requests.exceptions.ChunkedEncodingError: "the download was cut",
        requests.JSONDecodeError: "a page in place of data",
    }
    return _redactor.redact(" ".join(known.get(type(fault), str(fault)).split()))[:600]


def load_notes(path: Path) -> dict[str, Any]:
    """What a source remembers between runs. Damaged notes count as none, so that it fetches again."""
    try:
        return TypeAdapter(dict[str, Any]).validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        log.warning("%s is damaged, so what it noted is found out again", path)
        return {}


def save_notes(path: Path, notes: dict[str, Any]) -> None:
    """Replace what a source remembers between runs."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(notes))
