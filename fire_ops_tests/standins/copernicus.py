"""The job protocol of the CDS and the EWDS, with ERA5 and the CEMS fire indices."""

import io
import itertools
import json
import random
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fire_ops.readers.grids.ecmwf_files import NAMES
from fire_ops_tests.standins.server import NOT_FOUND, Reply, Server
from fire_ops_tests.standins.world import EPOCH, lattice

QUEUE_FULL = "Number queued requests for this dataset is temporarily limited"


def problem(status, title, detail=""):
    return Reply({"type": "error", "title": title, "status": status, "detail": detail}, status)


def netcdf(dataset):
    with tempfile.TemporaryDirectory() as folder:
        dataset.rename(time="valid_time").to_netcdf(path := Path(folder, "data.nc"), engine="netcdf4")
        return path.read_bytes()


def is_final(world, times):
    return times.to_period("M") < (world.utc - pd.Timedelta(days=70)).to_period("M")


def era5_end(world):
    return (world.utc - pd.Timedelta(days=5)).floor("h")


def era5(world, times, latitudes, longitudes):
    """The world's weather, a little too warm while it is preliminary."""
    weather = world.weather(times, latitudes, longitudes)
    error_k = np.where(is_final(world, times), 0, Cds.PRELIMINARY_ERROR_K).astype("float32")
    return weather.assign(t2m=weather.t2m + error_k[:, None, None])


def repacked(field):
    """Cutting out an area packs each hour anew, into GRIB's 16 bits."""
    lowest = field.min(("latitude", "longitude"))
    step = ((field.max(("latitude", "longitude")) - lowest) / 65_535).clip(min=1e-12)
    return (((field - lowest) / step).round() * step + lowest).astype("float32")


class Store(Server):
    """Change `licensed`, `cost_limit`, `stuck` or `outcomes` (of the next jobs) to make it misbehave.

    A job waits for `queue_polls` looks at it.
    """

    def __init__(self, world, key):
        super().__init__()
        self.world, self.key = world, key
        self.url += "/api"
        self.licensed, self.cost_limit, self.stuck, self.outcomes = True, 121_000, False, []
        self.catalogue_lead = pd.Timedelta(0)  # how far the catalogue's end runs ahead of the data
        self.jobs, self.queue_polls = [], 0

    def lose_jobs(self, share, seed=0):
        """That share of the next jobs fails, is rejected or is dismissed."""
        draw = random.Random(seed)
        bad = ("failed", "rejected", "dismissed")
        self.outcomes = [draw.choice(bad) if draw.random() < share else "successful" for _ in range(1000)]

    @property
    def requests(self):
        return [job["request"] for job in self.jobs]

    def answer(self, method, path, headers, body):
        match path.removeprefix("/api/").split("/"):
            case ["catalogue", "v1", "messages"]:
                return Reply({"messages": []})
            case ["catalogue", "v1", "collections", self.dataset]:
                end = f"{self.last_time + self.catalogue_lead:%Y-%m-%d}T00:00:00Z"
                return Reply({"extent": {"temporal": {"interval": [["1940-01-01T00:00:00Z", end]]}}})
            case ["files", number]:
                return Reply(self.jobs[int(number)]["file"])
            case _ if headers.get("PRIVATE-TOKEN") != self.key:
                return problem(401, "authentication required")
            case ["profiles", "v1", "account", "verification", "pat"]:
                return Reply({"id": 1})
            case ["retrieve", "v1", "processes", self.dataset]:
                return Reply({"id": self.dataset})
            case ["retrieve", "v1", "processes", self.dataset, "execution"]:
                return self._submit(json.loads(body)["inputs"])
            case ["retrieve", "v1", "jobs", number] if int(number) < len(self.jobs):
                return self._poll(int(number), method)
            case ["retrieve", "v1", "jobs", number, "results"]:
                return self._results(int(number))
        return NOT_FOUND

    def _submit(self, request):
        if not self.licensed:
            return problem(403, "required licences not accepted", f"please visit {self.url}/licences")
        stamps = itertools.product(
            request["year"], request["month"], request["day"], request.get("time", [""])
        )
        times = pd.to_datetime([f"{y}-{m}-{d} {t or '00:00'}" for y, m, d, t in stamps], errors="coerce")
        if 6 * len(times) * len(request["variable"]) > self.cost_limit:
            return problem(403, "cost limits exceeded", "Your request is too large")
        if "format" in request or request["data_format"] != "netcdf":
            return problem(400, "invalid request", "unknown format")
        times = self.available(times.dropna(), request)
        if times.empty:
            return problem(400, "invalid request", self.no_data)
        north, west, south, east = request["area"]
        outcome = self.outcomes.pop(0) if self.outcomes else "successful"
        file = self.file(times, lattice(north, south), lattice(west, east), request)
        waiting = ["accepted"] * self.queue_polls + ["running"] * bool(self.queue_polls)
        self.jobs.append({"request": request, "states": ["accepted", *waiting, outcome], "file": file})
        return Reply(self._job(len(self.jobs) - 1, "monitor"), 201)

    def _job(self, number, relation):
        link = {"rel": relation, "href": f"{self.url}/retrieve/v1/jobs/{number}"}
        return {"jobID": str(number), "status": self.jobs[number]["states"][0], "links": [link]}

    def _poll(self, number, method):
        states = self.jobs[number]["states"]
        if method == "DELETE":
            states[:] = ["dismissed"]
        elif len(states) > 1 and not self.stuck:
            states.pop(0)
        return Reply(self._job(number, "self"))

    def _results(self, number):
        job = self.jobs[number]
        if job["states"] == ["rejected"]:
            return problem(400, "The job has been rejected", QUEUE_FULL)
        if job["states"] == ["failed"]:
            return problem(400, "The job has failed", "The worker ran out of memory")
        if job["states"] == ["dismissed"]:
            return problem(404, "job not found")
        if job["file"] is None:
            return problem(404, "results expired")
        value = {
            "href": f"{self.url}/files/{number}",
            "file:size": len(job["file"]),
            "type": "application/zip",
        }
        return Reply({"asset": {"value": value}})


class Cds(Store):
    dataset = "reanalysis-era5-single-levels"
    no_data = "None of the data you have requested is available yet"
    PRELIMINARY_ERROR_K = 0.25
    MEMBERS = (("instant", ["u10", "v10", "t2m", "d2m", "sp"]), ("accum", ["tp", "ssr"]), ("max", ["fg10"]))

    @property
    def last_time(self):
        return era5_end(self.world)

    def available(self, times, request):
        return times[times <= self.last_time]

    def file(self, times, latitudes, longitudes, request):
        asked = {NAMES[variable] for variable in request["variable"]}
        weather = era5(self.world, times, latitudes, longitudes)[sorted(asked)].map(repacked)
        expver = np.where(is_final(self.world, times), "0001", "0005")
        weather = weather.assign_coords(number=0, expver=("time", expver))
        members = {step_type: own for step_type, names in self.MEMBERS if (own := sorted(asked & {*names}))}
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for step_type, names in members.items():
                archive.writestr(f"data_stream-oper_stepType-{step_type}.nc", netcdf(weather[names]))
        return content.getvalue()


class Ewds(Store):
    """Set `suspended_after` to stop its updates."""

    dataset = "cems-fire-historical-v1"
    no_data = "Request has not produced a valid combination of values"
    suspended_after = pd.Timestamp.max
    PEAKS = (("ffmcode", 98), ("dufmcode", 120), ("drtcode", 600), ("infsinx", 20), ("fbupinx", 150))
    PEAKS += (("fwinx", 50), ("kbdi", 180))

    @property
    def last_time(self):
        return min(self.suspended_after, self.world.utc.normalize() - pd.Timedelta(days=2))

    def available(self, times, request):
        times = times[times <= self.last_time]
        return (
            times[is_final(self.world, times)] if request["dataset_type"] == "consolidated_dataset" else times
        )

    def file(self, times, latitudes, longitudes, request):
        dryness = self.world.dryness((times - EPOCH).days.to_numpy() + 0.5)[:, None, None]
        share = dryness * np.ones((len(latitudes), 1)) * (0.9 + 0.1 * np.sin(longitudes))
        indices = xr.Dataset(
            {name: (("time", "latitude", "longitude"), peak * share) for name, peak in self.PEAKS},
            {"time": times, "latitude": latitudes, "longitude": longitudes % 360, "surface": 0.0},
        )
        return netcdf(indices.astype("float32"))
