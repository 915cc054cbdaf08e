"""Which of a table's first rows are its header."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fire_ops.readers.coordinates import stated_notation
from fire_ops.readers.datums import shifted_datum
from fire_ops.readers.parts import LEVELS
from fire_ops.readers.roles import Roles
from fire_ops.readers.tables.clocks import stated_offset

MAX_HEADER_ROWS = 3
_VALUE = re.compile(r"[+-]?\d[^a-su-y\u4e00-\u9fff]*|\d+[年度].*", re.IGNORECASE)
_UNNAMED = re.compile(r"Unnamed: \d+")  # what pandas writes for an empty name

Rows = list[list[str]]


class Header(NamedTuple):
    """The names of a table's columns, and the rows that give them."""

    names: list[str]
    rows: range
    """Where it stands among the table's rows, from 0."""
    rating: tuple[int, ...]


def find_header(top: Rows, roles: Roles) -> Header:
    """The row that looks most like the header, or the two or three rows that tell more together."""
    candidates = (Header(names, rows, _rate(names, len(rows), roles)) for names, rows in _stacks(top))
    nothing = Header([], range(0), ())
    return max(candidates, key=lambda header: header.rating, default=nothing)


def _stacks(top: Rows) -> Iterator[tuple[list[str], range]]:
    yield from ((row, range(number, number + 1)) for number, row in enumerate(top) if any(row))
    labels = [sum(map(bool, row)) > 1 and not _holds_values(row) for row in top]
    for height in range(2, MAX_HEADER_ROWS + 1):
        for first in range(len(top) - height + 1):
            if all(labels[first : first + height]):
                yield _stack(top[first : first + height]), range(first, first + height)


def _stack(rows: Rows) -> list[str]:
    """Each column's labels from the top down. A merged cell leaves its label only in its first column."""
    names, previous = [], [""] * len(rows)
    for position in range(max(map(len, rows))):
        labels = [_UNNAMED.sub("", row[position]) if position < len(row) else "" for row in rows]
        spanned = next((level for level, label in enumerate(labels) if label), 0)
        previous = previous[:spanned] + labels[spanned:]
        names.append(LEVELS.join(dict.fromkeys(filter(None, previous))))
    return names


def _holds_values(row: list[str]) -> bool:
    return any(map(_VALUE.fullmatch, row))


def _rate(names: list[str], height: int, roles: Roles) -> tuple[int, ...]:
    found = roles.candidates(names)
    satisfied = set(roles.required) <= set(found)
    # In a row of data, a cell such as `Y` names a role by chance.
    named = len(found) if satisfied or len(found) > 1 or not _holds_values(names) else 0
    told = sum(
        sum(bool(_UNNAMED.sub("", names[part])) for part in roles.parts(names, role, position).values())
        + (stated_offset(names[position]) is not None)
        + bool(shifted_datum(names[position]) or stated_notation(names[position]))
        for role, (position, *_) in found.items()
    )
    unique = all(len(positions) == 1 for positions in found.values())
    words = sum(any(map(str.isalpha, cell)) for cell in names)
    return satisfied, named, told, satisfied and unique, -height, words
