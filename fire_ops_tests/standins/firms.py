"""FIRMS: the area and availability APIs, and the keyless yearly and recent files."""

import math

import pandas as pd

from fire_ops_tests.standins.server import NOT_FOUND, Reply, Server

DAY = pd.Timedelta(days=1)
FIRST_DAYS = {"MODIS": "2000-11-01", "VIIRS_NOAA20": "2018-04-01"}
COLUMNS = "latitude,longitude,{},scan,track,acq_date,acq_time,satellite,confidence,version,frp,daynight"


class Firms(Server):
    """`latency` delays near-real-time rows, and `outage` holds UTC days that have none.

    `listed` holds the days that NASA's list of missing data names, by satellite.
    `quota` is the transactions that are left, of which a day costs two. Without any, the answer is `when_spent`.
    """

    country = "China"

    def __init__(self, world, key):
        super().__init__()
        self.world, self.key = world, key
        self.latency, self.outage = pd.Timedelta(hours=3), set()
        self.listed, self.quiet = {}, set()  # on `quiet` days, only the land next to the world burns
        self.quota, self.when_spent = math.inf, Reply("Exceeding allowed transaction limit.")

    @property
    def last_science_day(self):
        return (self.world.utc - 90 * DAY).normalize().replace(day=1) - DAY

    def answer(self, method, path, headers, body):
        today = self.world.utc.normalize()
        match path.strip("/").split("/"):
            case ["api", _, "csv", key, *_] if key != self.key:
                return Reply("Invalid MAP_KEY.")
            case ["api", _, "csv", *_] if self.quota <= 0:
                return self.when_spent
            case ["api", "missing_data"]:
                rows = (
                    f"<tr><td>{day}</td><td>{name}</td><td></td><td></td></tr>"
                    for name, days in self.listed.items()
                    for day in sorted(days)
                )
                return Reply({"success": True, "html": "".join(rows)})
            case ["api", "data_availability", "csv", _, "ALL"]:
                rows = [
                    f"{n}_{q},{a:%F},{b:%F}" for n in FIRST_DAYS for q, (a, b) in self._periods(n).items()
                ]
                return Reply("\n".join(["data_id,min_date,max_date", *rows]))
            case ["api", "area", "csv", _, source, area, count, start]:
                if not 1 <= int(count) <= 5:
                    return Reply("Invalid day range. Expects [1..5].", 400)
                self.quota -= 2 * int(count)
                product, _, quality = source.rpartition("_")
                first, last = self._periods(product)[quality]
                days = [day for day in pd.date_range(start, periods=int(count)) if first <= day <= last]
                return self._csv(product, days, quality == "SP", [float(edge) for edge in area.split(",")])
            case ["data", "country", name, year, file] if file == f"{name}_{year}_{self.country}.csv":
                days = pd.date_range(f"{year}-01-01", f"{year}-12-31")
                return self._csv(name, days, True) if days[-1] <= self.last_science_day else NOT_FOUND
            case ["data", "active_fire", name, "csv", file] if file.endswith("_Global_7d.csv"):
                return self._csv(name, pd.date_range(today - 7 * DAY, today), False)
        return NOT_FOUND

    def _periods(self, product):
        newest = (self.world.utc - self.latency).normalize()
        return {
            "SP": (pd.Timestamp(FIRST_DAYS[product]), self.last_science_day),
            "NRT": (self.last_science_day + DAY, newest),
        }

    def _csv(self, product, days, science_quality, area=(-180, -90, 180, 90)):
        modis = "modis" in product.lower()
        lines = [COLUMNS.format("brightness" if modis else "bright_ti4") + ",type" * science_quality]
        sensor = "Aqua,95,6.1" if modis else "N20,n,2.0"
        for day in days:
            elsewhere = (25.0, -10.0, day + pd.Timedelta(minutes=24), 0)  # the world burns every day
            next_door = (*self.world.at(4, 0.5), day + pd.Timedelta(hours=6), 0)
            fires = [next_door] if day.date() in self.quiet else self.world.fires(day)
            for x, y, time, kind in [] if day.date() in self.outage else [*fires, elsewhere]:
                if (
                    area[0] <= x <= area[2]
                    and area[1] <= y <= area[3]
                    and time + self.latency <= self.world.utc
                ):
                    end = f",7.5,D,{kind}" if science_quality else "NRT,7.0,D"
                    lines.append(f"{y},{x},330.5,0.4,0.4,{time:%F},{int(f'{time:%H%M}')},{sensor}{end}")
        return Reply("\n".join(lines) + "\n")
