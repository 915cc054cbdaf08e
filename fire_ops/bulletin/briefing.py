"""A page's warnings: what the duty officer must know, apart from what the operator needs to mend it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fire_ops.bulletin.faults import Fault
from fire_ops.bulletin.messages import Message, catalogue

FOLDERS = re.compile(r"(?<![\w:/.])/(?:[^\s/]+/)+")
"""Those of an absolute path, which mean nothing away from the server."""


class Briefing(NamedTuple):
    """The warnings, sorted by reader."""

    warnings: list[Fault]
    """In plain words, each once, the grave ones first."""
    details: list[Message]
    """In the words of the steps that failed."""


def brief(faults: Sequence[Fault]) -> Briefing:
    """Fold the faults of the night's steps into one warning, and set all technical words aside."""
    steps = [fault for fault in faults if fault.message.key == "alarm.notice"]
    warnings = [fault._replace(message=_plain(fault)) for fault in faults if fault not in steps]
    if steps:
        names = {name.text("en"): name for name in (step_name(fault.cause) for fault in steps)}
        message = Message("alarm.steps", parts=list(names.values()))
        warnings.append(Fault("steps", message, any(fault.grave for fault in steps)))
    distinct = {fault.message.text("en"): fault for fault in sorted(warnings, key=lambda fault: fault.grave)}
    details = [
        _with_text(fault.message, FOLDERS.sub("", str(fault.message.values.get("text", ""))))
        for fault in faults
        if "text" in fault.message.values or fault.cause == "line_files"
    ]
    return Briefing(sorted(distinct.values(), key=lambda fault: not fault.grave), details)


def step_name(cause: str) -> Message:
    """Say in a word or two which step of the night reports under that name."""
    return Message(key if (key := f"step.{cause}") in catalogue("en") else "step.other")


def _plain(fault: Fault) -> Message:
    return Message("alarm.line_files") if fault.cause == "line_files" else _with_text(fault.message, "")


def _with_text(message: Message, text: str) -> Message:
    return Message(message.key, **message.values | {"text": text})
