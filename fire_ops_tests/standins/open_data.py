"""ECMWF's open data: GRIB2 steps with their indexes. The fields cover only the world's surroundings."""

import functools
import json
import re
import threading

import eccodes
import numpy as np
import pandas as pd

from fire_ops_tests.standins.server import FAULTS, NOT_FOUND, Reply, Server
from fire_ops_tests.standins.world import lattice

PATH = re.compile(r"/(portal|archive|aws)/\d{8}/\d\dz/ifs/0p25/oper/(\d{14})-(\d+)h-oper-fc\.(index|grib2)")
NAMES = {"2t": "t2m", "2d": "d2m", "10u": "u10", "10v": "v10", "sp": "sp", "tp": "tp", "ssr": "ssr"}
FIRST_RUN, FIRST_GUSTS, FIRST_COARSE = map(pd.Timestamp, ("2023-01-18", "2024-11-13", "2026-10-20"))
_ONE_ENCODER = threading.Lock()


class OpenData(Server):
    """The portal keeps three days, and two archives all since 2023. `withheld` parameters are left out.

    The second archive answers the first call for each index with "SlowDown".
    """

    WARM_BIAS_K_A_DAY = 0.1

    def __init__(self, world):
        super().__init__()
        self.world, self.withheld = world, frozenset()
        self.urls = tuple(f"{self.url}/{mirror}" for mirror in ("portal", "archive", "aws"))
        self._files = functools.cache(self._encode)

    def answer(self, method, path, headers, body):
        if not (match := PATH.fullmatch(path)):
            return NOT_FOUND
        run, step_h = pd.Timestamp(match[2]), int(match[3])
        age_h = (self.world.utc - run) / pd.Timedelta(hours=1)
        is_step = step_h <= 360 and step_h % (3 if step_h <= 144 else 6) == 0
        if not is_step or age_h < 7.6 or run < FIRST_RUN or (match[1] == "portal" and age_h > 72):
            return NOT_FOUND
        if match[1] == "aws" and match[4] == "index" and self.calls.count(f"GET {path}") == 1:
            return FAULTS["503"]
        with _ONE_ENCODER:
            return Reply(self._files(run, step_h, self.withheld)[match[4]])

    def otherwise(self, fields, hours):
        """Replace this to serve some fields as the real service is not thought to."""
        return {}

    def _encode(self, run, step_h, withheld):
        west, south, east, north = self.world.bounds
        latitudes = lattice(np.ceil(north) + 1, np.floor(south) - 1)
        longitudes = lattice(np.floor(west) - 1, np.ceil(east) + 1)
        hours = self.world.weather(pd.date_range(run, periods=step_h + 1, freq="h"), latitudes, longitudes)
        fields = {name: hours[short].values[-1] for name, short in NAMES.items()}
        fields["2t"] = fields["2t"] + self.WARM_BIAS_K_A_DAY * step_h / 24
        fields |= {name: hours[name].values[1:].sum(0) for name in ("tp", "ssr")}
        if step_h and run >= FIRST_GUSTS:
            gusts = hours.fg10.values[-_gust_hours(step_h) :].max(0)
            fields["10fg3" if 93 <= step_h <= 144 else "10fg"] = gusts
        if (
            run >= FIRST_COARSE
        ):  # nine bits span the globe's temperatures, and rain's steps grow with its totals
            resolutions = {"2t": 0.25, "2d": 0.25, "tp": 2.0 ** (min(step_h // 72, 2) - 14)}
            fields |= {name: np.round(fields[name] / step) * step for name, step in resolutions.items()}
        fields |= self.otherwise(fields, hours)
        fields = {"msl": fields["sp"] + 15_000} | fields  # one that nobody asked for
        keys = {
            "dataDate": int(f"{run:%Y%m%d}"),
            "dataTime": 100 * run.hour,
            "Ni": len(longitudes),
            "Nj": len(latitudes),
            "latitudeOfFirstGridPointInDegrees": latitudes[0],
            "latitudeOfLastGridPointInDegrees": latitudes[-1],
            "longitudeOfFirstGridPointInDegrees": longitudes[0] % 360,
            "longitudeOfLastGridPointInDegrees": longitudes[-1] % 360,
            "iDirectionIncrementInDegrees": 0.25,
            "jDirectionIncrementInDegrees": 0.25,
        }
        grib, index = b"", ""
        for name in sorted(fields.keys() - withheld):
            message = _message(name, step_h, keys, fields[name])
            row = {"type": "fc", "stream": "oper", "step": str(step_h), "levtype": "sfc", "param": name}
            index += json.dumps(row | {"_offset": len(grib), "_length": len(message)}) + "\n"
            grib += message
        return {"grib2": grib, "index": index}


def _gust_hours(step_h):
    return 1 if step_h <= 90 else 3 if step_h <= 144 else 6


@functools.cache
def _template(name):
    handle = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
    # Several parameters share the short name ssr.
    eccodes.codes_set(handle, *(("paramId", 176) if name == "ssr" else ("shortName", name)))
    return handle


def _message(name, step_h, keys, values):
    handle = eccodes.codes_clone(_template(name))
    for key, value in keys.items():
        eccodes.codes_set(handle, key, value)
    first_h = {"tp": 0, "ssr": 0, **dict.fromkeys(("10fg", "10fg3"), step_h - _gust_hours(step_h))}.get(name)
    eccodes.codes_set(handle, "stepRange", str(step_h) if first_h is None else f"{first_h}-{step_h}")
    eccodes.codes_set(handle, "bitsPerValue", 16)
    eccodes.codes_set_values(handle, values.ravel().astype(float))
    eccodes.codes_set(handle, "packingType", "grid_ccsds")
    message = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return message
