"""The fires that people have reported from the ground."""

from datetime import datetime

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from fire_ops import home
from fire_ops.errors import FireOpsError
from fire_ops.products.context import Context
from fire_ops.spread.incidents import ACTIVE_FOR

NAME = "reported_fires"


class Report(BaseModel):
    """A fire that someone saw."""

    number: int
    longitude: float
    latitude: float
    seen: AwareDatetime
    note: str = ""
    closed: AwareDatetime | None = None

    @property
    def ends(self) -> datetime:
        """When it was closed, or expires."""
        return min(self.seen + ACTIVE_FOR, self.closed or self.seen + ACTIVE_FOR)

    def is_open(self, at: datetime) -> bool:
        return self.seen <= at < self.ends


REPORTS = TypeAdapter(list[Report])


class ReportedFires:
    """A region's reports, numbered from 1. None is ever deleted."""

    def __init__(self, context: Context) -> None:
        self.store, self.path = context.store, context.store.path(NAME, None, "json")
        self.region = context.region

    def read(self) -> list[Report]:
        try:
            return REPORTS.validate_json(self.store.fetch([self.path]).get(self.path, b"[]"))
        except ValidationError:
            raise FireOpsError(
                f"{self.path} is damaged, so reported fires are unknown: restore it, or delete it and report "
                "them again."
            ) from None

    def open_at(self, at: datetime) -> list[Report]:
        return [report for report in self.read() if report.is_open(at)]

    def add(self, longitude: float, latitude: float, seen: datetime, note: str) -> Report:
        """Keep a report. The same one again, as from a retried run, is kept once."""
        with home.lock(self.region.name, NAME):
            reports = self.read()
            new = Report(
                number=len(reports) + 1, longitude=longitude, latitude=latitude, seen=seen, note=note
            )
            for old in reports:
                if old == new.model_copy(update={"number": old.number}):
                    return old
            self.store.write(self.path, REPORTS.dump_json([*reports, new], indent=1))
        return new

    def close(self, number: int, at: datetime) -> Report:
        with home.lock(self.region.name, NAME):
            reports = {report.number: report for report in self.read()}
            if number not in reports:
                still_open = ", ".join(str(each.number) for each in reports.values() if each.is_open(at))
                raise FireOpsError(f"There is no report {number}. Open reports: {still_open or 'none'}.")
            reports[number].closed = reports[number].closed or at
            self.store.write(self.path, REPORTS.dump_json(list(reports.values()), indent=1))
        return reports[number]
