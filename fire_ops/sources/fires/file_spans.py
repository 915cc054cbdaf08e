"""The days that each local file of fires has ever spanned, which tell a file that lost rows from a quiet one."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from fire_ops.errors import FireOpsError
from fire_ops.sources.fires.deliveries import Delivery
from fire_ops.sources.web import load_notes, save_notes


class Span(NamedTuple):
    """The first and last day of a file's fires."""

    first: date
    last: date


class FileSpans:
    """Spans by the files' names, so that they outlast a move."""

    def __init__(self, notes: Path, paths: Sequence[Path], deliveries: Sequence[Delivery]) -> None:
        self._notes, self._names = notes, set(map(name_of, paths))
        self.now = {
            name_of(each.path): Span(each.passes["time"].min().date(), each.passes["time"].max().date())
            for each in deliveries
            if len(each.passes)
        }
        noted = self._noted()
        if self._names - noted.keys():  # those that are gone were renamed, or made way for the new one
            noted = {name: span for name, span in noted.items() if name in self._names}
        self.ever = {name: span for name, span in noted.items() if span}
        for name, now in self.now.items():
            before = self.ever.get(name, now)
            self.ever[name] = Span(min(before.first, now.first), max(before.last, now.last))

    def save(self) -> None:
        names = sorted({*self._names, *self.ever})
        save_notes(self._notes, {name: [*map(str, self.ever.get(name, ()))] for name in names})

    def dropped(self) -> list[Span]:
        """Return the days that some file no longer holds, or holds perhaps in part."""
        spans = []
        for name, ever in self.ever.items():
            if not (now := self.now.get(name)):
                spans.append(ever)
                continue
            spans += [Span(ever.first, now.first)] * (ever.first < now.first)
            spans += [Span(now.last, ever.last)] * (now.last < ever.last)
        return spans

    def cut_since(self, day: date) -> list[str]:
        """Return the files that held fires from a day on, and have lost their newest."""
        return [
            name
            for name, ever in self.ever.items()
            if day <= ever.last and (name not in self.now or self.now[name].last < ever.last)
        ]

    def _noted(self) -> dict[str, Span | None]:
        with suppress(FireOpsError, ValueError, TypeError):  # damaged notes begin anew
            return {
                name: Span(*map(date.fromisoformat, ends)) if ends else None
                for name, ends in load_notes(self._notes).items()
            }
        return {}


def name_of(path: Path) -> str:
    """Files of one name may lie in a folder for each satellite or year."""
    return f"{path.parent.name}/{path.name}"
