"""Steps of ECMWF's open IFS forecast, from mirrors that hold the same files."""

import io
import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import pandas as pd
import requests
import xarray as xr
from ecmwf.opendata import Client

from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.grids.ecmwf_files import GRIB, GUST_NAMES, open_parts
from fire_ops.readers.grids.local_day import ACCUMULATED, HOURLY
from fire_ops.sources.web import (
    PassingError,
    RefusedError,
    RequestLimits,
    Service,
    UnavailableError,
    is_passing,
    status_of,
)

# The client warns of each name of the gust that a step does not use.
logging.getLogger("ecmwf.opendata").setLevel(logging.ERROR)

T = TypeVar("T")
STEPS_H = (*range(0, 145, 3), *range(150, 361, 6))  # of the 00 and 12 UTC runs
STEP_PATH = "{run:%Y%m%d/%H}z/ifs/0p25/oper/{run:%Y%m%d%H%M%S}-{step_h}h-oper-fc.grib2"
PARAMETERS = ["2t", "2d", "10u", "10v", "sp", *ACCUMULATED, *GUST_NAMES]
FIRST_RUN_WITH_GUSTS = pd.Timestamp("2024-11-13")
GRIB_END = b"7777"
FIELDS_AT_ONCE = 4
MOST_STEPS_LOST = 2
"""A mirror that fails every try of so many steps in a row is down, and is left alone."""
NOT_FOUND = 404


class OpenData:
    """One spell of downloads. Each index and each field is a call of its own, which any mirror may answer."""

    def __init__(self, urls: Sequence[str], bounds: Bounds, limits: RequestLimits) -> None:
        self.service = Service("ECMWF open data", limits)
        self._urls, self._bounds = [url.rstrip("/") for url in urls], bounds
        self._calls_failed, self._steps_lost = Counter[str](), Counter[str]()  # in a row, by mirror
        self.last_failure: FireOpsError | None = None

    def step(self, run: pd.Timestamp, step_h: int) -> xr.Dataset | None:
        """The region's fields in the form of `ecmwf_files`, or None if no mirror delivers the step."""
        path = STEP_PATH.format(run=run, step_h=step_h)
        if not (mirrors := {url for url in self._urls if self._steps_lost[url] < MOST_STEPS_LOST}):
            return None
        try:
            ranges = self._from_any(mirrors, partial(self._index, path))
            with ThreadPoolExecutor(FIELDS_AT_ONCE) as pool:
                fields = [partial(self._field, path, *each) for each in ranges]
                messages = list(pool.map(partial(self._from_any, mirrors), fields))
        except RefusedError as refusal:
            self.last_failure = self.last_failure if refusal.status == NOT_FOUND else refusal
            return None
        except UnavailableError as failure:
            self._steps_lost.update(mirrors)
            self.last_failure = failure
            return None
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "step.grib2")).write_bytes(b"".join(messages))
            parts = [part.drop_vars("preliminary") for part in open_parts(file, self._bounds, path)]
        return _checked(xr.merge(parts, join="exact", compat="override"), run, step_h)

    def lists(self, run: pd.Timestamp, step_h: int) -> bool:
        """Tell whether a mirror delivers a step's index."""
        with suppress(RefusedError, UnavailableError):
            path = STEP_PATH.format(run=run, step_h=step_h)
            return bool(self._from_any(set(self._urls), partial(self._index, path)))
        return False

    def _from_any(self, mirrors: set[str], get: Callable[[str], T]) -> T:
        """Ask the mirrors in turn, and pause only when all have failed. Those that say no leave `mirrors`."""

        def one_round() -> T:
            faults: list[Exception] = []
            for url in sorted(filter(mirrors.__contains__, self._urls), key=self._calls_failed.__getitem__):
                try:
                    found = get(url)
                except (requests.RequestException, PassingError) as fault:
                    faults.append(fault)
                    self._calls_failed[url] += status_of(fault) != NOT_FOUND
                    if not is_passing(fault):
                        mirrors.discard(url)
                else:
                    self._calls_failed[url] = 0
                    return found
            # A fault that may pass counts for most, and a mirror's lack of the step for least.
            raise max(
                faults,
                key=lambda fault: (is_passing(fault), status_of(fault) != NOT_FOUND),
                default=PassingError("no mirror has the fields that the index lists"),
            )

        return self.service.call(one_round)

    def _index(self, path: str, url: str) -> Sequence[tuple[int, int]]:
        client = Client(source=url, maximum_retries=1)
        client.session = self.service.session
        try:
            # `retrieve` would fetch the ranges that this finds outside the session, with no timeout.
            ((_, ranges),) = client.get_parts([f"{url}/{path}"], {"levtype": ["sfc"], "param": PARAMETERS})
        except ValueError:
            raise PassingError("a page in place of the index") from None
        return ranges

    def _field(self, path: str, offset: int, length: int, url: str) -> bytes:
        reply = io.BytesIO()
        self.service.copy(f"{url}/{path}", reply, {"Range": f"bytes={offset}-{offset + length - 1}"})
        message = reply.getvalue()
        if not (message.startswith(GRIB) and message.endswith(GRIB_END) and len(message) == length):
            raise PassingError("the reply is not the GRIB that the index describes")
        self._steps_lost[url] = 0
        return message


def _checked(fields: xr.Dataset, run: pd.Timestamp, step_h: int) -> xr.Dataset:
    """The client takes a missing parameter for no error."""
    if step_h == 0 and "t2m" in fields:  # nothing has accumulated yet, and these may be left out
        fields = fields.assign(dict.fromkeys((*ACCUMULATED, "fg10"), xr.zeros_like(fields.t2m)))
    if "fg10" not in fields and run < FIRST_RUN_WITH_GUSTS:
        raise FireOpsError(
            f"ECMWF's archive has no gusts before {FIRST_RUN_WITH_GUSTS:%Y-%m-%d}: use a later day"
        )
    if missing := [name for name in HOURLY if name not in fields]:
        raise FireOpsError(
            f"ECMWF's forecast of {run:%Y-%m-%d %H} UTC lacks {', '.join(missing)} at step {step_h} h: "
            "run again after the next forecast, and if it lasts see ECMWF's notices for a new name"
        )
    return fields[list(HOURLY)]
