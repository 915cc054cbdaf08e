"""Jobs at the Copernicus data stores (CDS and EWDS): one at a time, and resumed after a restart."""

import logging
import time
import warnings
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import cdsapi
import requests
from ecmwf.datastores.processing import ProcessingFailedError

from fire_ops.errors import FireOpsError
from fire_ops.readers.grids.ecmwf_files import is_ecmwf_file
from fire_ops.sources.progress import duration, progress
from fire_ops.sources.web import PassingError, RefusedError, RequestLimits, Service, load_notes, save_notes

T = TypeVar("T")
Request = dict[str, Any]
log = logging.getLogger(__name__)

STUCK_AFTER_S = 48 * 3600  # honest queues have lasted nearly a day
REPORT_EVERY_S = 600
UNFINISHED = ("accepted", "running")
NO_DATA = ("is available yet", "valid combination of values", "MARS returned no data")


class TooLargeError(FireOpsError):
    """The request is over the store's cost limit."""


class NoDataError(FireOpsError):
    """The store does not have these days, or not yet."""


class StillQueuedError(FireOpsError):
    """The deadline came before the job's turn. The job stays in the queue."""


class Jobs:
    """One spell of work with a dataset. `keep` receives each finished download with its request."""

    def __init__(
        self,
        url: str,
        key: str,
        dataset: str,
        folder: Path,
        limits: RequestLimits,
        keep: Callable[[Path, Request], None],
    ) -> None:
        self.site = url.rstrip("/").removesuffix("/api")
        if not key.strip() or ":" in key:
            raise FireOpsError(
                f"{dataset} needs a key: set CDSAPI_KEY to the token at {self.site}/profile, with no UID"
            )
        self.dataset, self.keep = dataset, keep
        self.service = Service(dataset, limits, key.strip())
        self._note, self._download = folder / "job.json", folder / "download"
        # One try, because the client's own 500 would hold a call for 16 hours.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that its news did not come
            self._client = cdsapi.Client(
                url.rstrip("/"),
                key.strip(),
                quiet=True,
                verify=True,
                retry_max=1,
                session=self.service.session,
            ).client

    def last_day(self) -> date:
        return self._call(lambda: self._client.get_collection(self.dataset).end_datetime).date()

    def resume(self) -> None:
        """Collects the job that an earlier run left in the queue. One that came to nothing is forgotten."""
        if not (job := load_notes(self._note)):
            return
        try:
            if time.time() - job["submitted"] < STUCK_AFTER_S or not self._call(lambda: self._cancel(job)):
                self.run(job["request"])
        except (RefusedError, NoDataError, TooLargeError) as error:
            log.warning("Giving up job %s: %s", job["id"], error)
            self._note.unlink(missing_ok=True)

    def run(self, request: Request) -> None:
        self._call(lambda: self._collect(load_notes(self._note) or self._submit(request)))

    def _submit(self, request: Request) -> dict[str, Any]:
        job_id = self._client.submit(self.dataset, request).request_id
        job = {"id": job_id, "request": request, "submitted": time.time()}
        save_notes(self._note, job)
        return job

    def _cancel(self, job: dict[str, Any]) -> bool:
        remote = self._client.get_remote(job["id"])
        if unfinished := remote.status in UNFINISHED:
            remote.delete()
            self._note.unlink()
        return unfinished

    def _collect(self, job: dict[str, Any]) -> None:
        remote = self._client.get_remote(job["id"])
        status = self._wait_for(remote)
        try:
            results = remote.get_results()
        except (requests.HTTPError, ProcessingFailedError) as fault:
            if status == "successful" and "expired" not in str(fault):
                raise
            self._note.unlink()
            if any(words in str(fault) for words in NO_DATA):
                raise
            raise PassingError(
                str(fault)
            ) from None  # failed, rejected, dismissed or expired: submit it again
        try:
            self.service.download(results.location, self._download, is_ecmwf_file)
            if self._download.stat().st_size != results.content_length:
                raise PassingError("the download was cut")
            self._note.unlink()  # first, so that a file that cannot be read is not fetched for ever
            self.keep(self._download, job["request"])
        finally:
            self._download.unlink(missing_ok=True)

    def _wait_for(self, remote: Any) -> str:
        longest_s = 6 * self.service.limits.pause_s
        pause_s, waited_s = longest_s / 60, 0.0
        while (status := self.service.call(lambda: remote.status)) in UNFINISHED:
            if self.service.seconds_left() < pause_s + longest_s:
                raise StillQueuedError(
                    f"{self.dataset} job {remote.request_id} is still {status} at the deadline: "
                    f"the next run resumes it; see the queue at {self.site}/requests"
                )
            time.sleep(pause_s)
            if (waited_s := waited_s + pause_s) % REPORT_EVERY_S < pause_s:
                progress.info("%s: the job is still %s after %s", self.dataset, status, duration(waited_s))
            pause_s = min(1.5 * pause_s, longest_s)
        return status

    def _call(self, action: Callable[[], T]) -> T:
        try:
            return self.service.call(action)
        except RefusedError as refusal:
            raise self._explain(refusal) from None

    def _explain(self, refusal: RefusedError) -> FireOpsError:
        said = str(refusal)
        if refusal.status == 401:
            return FireOpsError(f"{self.site} rejected the key: use the token at {self.site}/profile")
        if "licences not accepted" in said:
            page = f"{self.site}/datasets/{self.dataset}?tab=download"
            return FireOpsError(f"The licence of {self.dataset} is not accepted: accept it at {page}")
        if "site policies" in said:
            return FireOpsError(f"The terms of {self.site} are not accepted: log in there and accept them")
        if "cost limits exceeded" in said:
            return TooLargeError(f"{self.dataset} finds even one day too large: choose a smaller region")
        if any(words in said for words in NO_DATA):
            return NoDataError(said)
        return refusal
