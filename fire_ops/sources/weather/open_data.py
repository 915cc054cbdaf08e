"""Steps of ECMWF's open IFS forecast, downloaded from the first mirror that has them."""

import functools
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr
from ecmwf.opendata import Client

from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.grids.ecmwf_files import GRIB, GUST_NAMES, open_parts
from fire_ops.readers.grids.local_day import ACCUMULATED, HOURLY
from fire_ops.sources.web import PassingError, RefusedError, RequestLimits, Service

log = logging.getLogger(__name__)

STEPS_H = (*range(0, 145, 3), *range(150, 361, 6))  # of the 00 and 12 UTC runs
STEP_PATH = "{run:%Y%m%d/%H}z/ifs/0p25/oper/{run:%Y%m%d%H%M%S}-{step_h}h-oper-fc.grib2"
PARAMETERS = ["2t", "2d", "10u", "10v", "sp", *ACCUMULATED, *GUST_NAMES]


class OpenData:
    """One spell of downloads. A mirror that fails is left alone for the rest of it."""

    def __init__(self, urls: Sequence[str], bounds: Bounds, limits: RequestLimits) -> None:
        self.service = Service("ECMWF open data", limits)
        self._urls = list(urls)
        self._bounds = bounds
        self.last_failure: FireOpsError | None = None

    @property
    def has_given_up(self) -> bool:
        return not self._urls

    def step(self, run: pd.Timestamp, step_h: int) -> xr.Dataset | None:
        """The region's fields in the form of `ecmwf_files`, or None if no mirror has the step."""
        for url in list(self._urls):
            try:
                fields = self.service.call(functools.partial(self._get, url, run, step_h))
            except FireOpsError as error:
                if isinstance(error, RefusedError) and error.status == 404:
                    continue
                self._urls.remove(url)
                self.last_failure = error
                if self.has_given_up:
                    raise
                log.warning("Leaving the mirror %s: %s", url, error)
            else:
                return _checked(fields, run, step_h)
        return None

    def _get(self, url: str, run: pd.Timestamp, step_h: int) -> xr.Dataset:
        client = Client(source=url, maximum_retries=1)
        client.session = self.service.session
        grib_url = f"{url.rstrip('/')}/{STEP_PATH.format(run=run, step_h=step_h)}"
        try:
            # `retrieve` would fetch the ranges that this finds outside the session, with no timeout.
            ((_, ranges),) = client.get_parts([grib_url], {"levtype": ["sfc"], "param": PARAMETERS})
        except ValueError:
            raise PassingError("a page in place of the index") from None
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "step.grib2")
            with path.open("wb") as file:
                for offset, length in ranges:
                    self.service.copy(grib_url, file, {"Range": f"bytes={offset}-{offset + length - 1}"})
            content = path.read_bytes()
            if not content.startswith(GRIB) or len(content) != sum(length for _, length in ranges):
                raise PassingError("the reply is not the GRIB that the index describes")
            parts = [part.drop_vars("preliminary") for part in open_parts(path, self._bounds)]
        return xr.merge(parts, join="exact", compat="override")


def _checked(fields: xr.Dataset, run: pd.Timestamp, step_h: int) -> xr.Dataset:
    """The client itself only logs a warning for a missing parameter."""
    if step_h == 0 and "t2m" in fields:  # nothing has accumulated yet, and these may be left out
        fields = fields.assign(dict.fromkeys((*ACCUMULATED, "fg10"), xr.zeros_like(fields.t2m)))
    if missing := [name for name in HOURLY if name not in fields]:
        raise FireOpsError(
            f"ECMWF's forecast of {run:%Y-%m-%d %H} UTC lacks {', '.join(missing)} at step {step_h} h: "
            "run again after the next forecast, and if it lasts see ECMWF's notices for a new name"
        )
    return fields[list(HOURLY)]
