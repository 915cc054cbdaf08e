"""A user's ERA5 files, taken into month files once, and judged together however they are divided."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock

from fire_ops.errors import FireOpsError
from fire_ops.readers.extent import Bounds
from fire_ops.readers.grids import running_totals
from fire_ops.readers.grids.ecmwf_files import open_parts, step_h
from fire_ops.readers.grids.ecmwf_values import in_ecmwf_units
from fire_ops.readers.grids.local_day import ACCUMULATED, HOUR, HOURLY
from fire_ops.readers.grids.running_totals import NOISE, Form, Sign, month_hours
from fire_ops.sources.origin import digest
from fire_ops.sources.weather.month_files import MonthFiles
from fire_ops.sources.web import load_notes, save_notes

YEAR_H = 365 * 24


class Reading(NamedTuple):
    """How the hours on disk are to be read."""

    running: Sequence[str] = ()
    """The variables that are totals since 00 UTC."""
    correction: str = ""
    """Set if hours were once read in another form, so that the days made of them are made again."""


@dataclass(frozen=True)
class Intake:
    """Takes the user's own ERA5 files into the files of months."""

    months: MonthFiles
    bounds: Bounds

    def update(self, paths: Sequence[Path]) -> Reading:
        """Take in the region's part of every new file, and start afresh if an old one changed or went."""
        if lost := [path for path in paths if not path.is_file()]:
            raise FireOpsError(f"{lost[0]} does not exist: correct the path of the ERA5 files")
        versions = [[str(path), path.stat().st_size, path.stat().st_mtime_ns] for path in paths]
        folder, notes_path = self.months.folder, self.months.folder / "intake.json"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            notes = load_notes(notes_path)
            if (folder / "files.json").exists():
                self._remember(self._forms_by_label())
            # Where files overlap, the later name wins, whichever came first.
            if not notes or notes["files"] != versions[: len(notes["files"])]:
                notes_path.unlink(missing_ok=True)
                if folder.exists():
                    shutil.rmtree(folder)
                notes = {"files": [], "gaps": []}
            for version in versions[len(notes["files"]) :]:
                gaps = self._take(Path(str(version[0])))
                notes = {"files": [*notes["files"], version], "gaps": notes["gaps"] + gaps}
                save_notes(notes_path, notes)
            if "reading" not in notes:
                self._require_filled(notes["gaps"])
                save_notes(notes_path, notes := notes | {"reading": self._reading()})
            return Reading(*notes["reading"])

    def _take(self, path: Path) -> list[tuple[str, str, str]]:
        """Add a file's hours. Where they lie apart, return a variable and an hour that other files must hold."""
        gaps, found = [], False
        for part in open_parts(path, self.bounds):
            if not (names := [name for name in HOURLY if name in part]):
                continue
            times, found = part.indexes["time"], True
            if (off_hour := times[times != times.floor("h")]).size:
                raise FireOpsError(f"{path} has a value at {off_hour[0]}: its times must be whole UTC hours")
            if step_h(times) > 1:
                # Daily means have the stamps of 00 UTC, and must not replace that hour.
                if self.months.stamps(times).reindex(times, columns=names).notna().any(axis=None):
                    raise FireOpsError(_too_far_apart(path, times))
                gaps += [(name, str(times[-1] - HOUR), _too_far_apart(path, times)) for name in names]
            for month in (months := times.to_period("M")).unique():
                self.months.add(in_ecmwf_units(part[names].isel(time=months == month), str(path)))
        if not found:
            raise FireOpsError(f"{path} has none of {', '.join(HOURLY)}: leave it out of the ERA5 files")
        return gaps

    def _require_filled(self, gaps: list[tuple[str, str, str]]) -> None:
        stamps = self.months.stamps()
        for name, time, fault in gaps:
            if pd.isna(stamps[name].get(pd.Timestamp(time))):
                raise FireOpsError(fault)

    def _reading(self) -> Reading:
        stamps = self.months.stamps()
        if not (names := [name for name in ACCUMULATED if name in stamps]):
            return Reading()
        shown = {name: self._signs(name, stamps[name]) for name in names}
        if "tp" in shown and not shown["tp"] and stamps["tp"].count() >= YEAR_H:
            self._require_rain(stamps)
        latitude = self.months.read(stamps.index[:1]).latitude.values
        forms = running_totals.forms(shown, np.ptp(latitude) / max(len(latitude) - 1, 1))
        ever = self._remember({name: [form] for name, form in forms.items() if shown[name]})
        return Reading(
            [name for name, form in forms.items() if form == "running"],
            "".join(f"/{name}-{forms[name]}" for name in sorted(forms) if len(ever.get(name, ())) > 1),
        )

    def _signs(self, name: str, stamps: pd.Series) -> running_totals.Signs:
        """Only the months whose hours changed are read again."""
        known = load_notes(path := self.months.folder / f"signs_{name}.json")
        by_month, days = {}, defaultdict[Sign, list[str]](list)
        for month in stamps.dropna().index.to_period("M").unique():
            hours = month_hours(month)
            key = f"{month}/{digest(stamps.reindex(hours).to_numpy().tobytes())}"
            by_month[key] = (
                known[key] if key in known else running_totals.signs(self.months.read(hours, name)[name])
            )
            for sign, own in by_month[key].items():
                days[sign] += own
        save_notes(path, by_month)
        return days

    def _require_rain(self, stamps: pd.DataFrame) -> None:
        """Metres that are labelled mm make every hour a trace, which no single value gives away."""
        if 0 < (most_m := max(self._peaks("tp", stamps))) < NOISE["tp"]:
            raise FireOpsError(
                f"In a year or more, tp in the ERA5 files never exceeds {1000 * most_m:.2g} mm: give it its true "
                "units in the files. ECMWF's are m."
            )

    def _peaks(self, name: str, stamps: pd.DataFrame) -> Iterator[float]:
        """Yield a variable's highest value in each month that has it."""
        for month in stamps[name].dropna().index.to_period("M").unique():
            yield float(self.months.read(month_hours(month)[:-1], name)[name].max())

    def _forms_by_label(self) -> dict[str, list[Form]]:
        """Month files that go with `files.json` name each hour's form, as judged from its own file alone."""
        stamps = self.months.stamps()
        labels: dict[Form, str] = {"hourly": "", "running": "_running"}
        return {
            name: [
                form
                for form, label in labels.items()
                if name + label in stamps
                and any(peak > NOISE[name] for peak in self._peaks(name + label, stamps))
            ]
            for name in ACCUMULATED
        }

    def _remember(self, forms: dict[str, list[Form]]) -> dict[str, list[Form]]:
        """Return every form in which each variable has been read. This note outlasts the month files."""
        ever = load_notes(path := Path(f"{self.months.folder}.forms.json"))
        ever |= {name: sorted({*ever.get(name, ()), *own}) for name, own in forms.items()}
        save_notes(path, ever)
        return ever


def _too_far_apart(path: Path, times: pd.DatetimeIndex) -> str:
    """Say why daily, monthly or 6-hourly values will not do."""
    return (
        f"{path} has values {step_h(times):g} hours apart, which cannot give daily rain or extremes: "
        "download all 24 hours"
    )
