"""Keep in the home's cache what is slow to find out, by a fingerprint of all that it rests on."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from fire_ops import home
from fire_ops.config import Region
from fire_ops.sources.web import load_notes, save_notes
from fire_ops.store import fingerprint

VERSION = version("fire-ops")
ANSWERS_KEPT = 8
"""Under one name, such as the verdicts on a year's published days and on the outlooks that build on them."""

Answer = TypeVar("Answer")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def key_of(inputs: Any) -> str:
    """Return the fingerprint under which an answer is kept. A new version number of fire_ops forgets all."""
    return fingerprint(VERSION, inputs)


def remembered(
    region: Region, name: str, inputs: Any, kind: type[Answer], find: Callable[[], Answer]
) -> Answer:
    """Return `find()`, or what it gave for the same inputs before. `name` is a path within the region's cache."""
    notes = load_notes(path := home.home() / "cache" / region.name / f"{name}.json")
    with suppress(KeyError, ValidationError):  # for other inputs, or damaged
        return _adapter(kind).validate_python(notes[key_of(inputs)])
    answer = find()
    notes[key_of(inputs)] = _adapter(kind).dump_python(answer, mode="json")
    save_notes(path, dict(list(notes.items())[-ANSWERS_KEPT:]))
    return answer
