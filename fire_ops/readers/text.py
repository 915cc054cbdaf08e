"""Bytes as text."""

import math
from pathlib import Path

import charset_normalizer

from fire_ops.errors import FireOpsError
from fire_ops.schema.table_format import option

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """The text of a file, in the given encoding or else in one of the usual ones."""
    candidates = [encoding] if encoding else ENCODINGS
    matches = charset_normalizer.from_bytes(data, cp_isolation=candidates, threshold=math.inf)
    # The ranking counts symbols such as ″ and − against valid UTF-8, which is never an accident.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise FireOpsError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16, GBK or Windows-1252'}: "
            f"save it as UTF-8, or set {option('encoding', 'NAME')}"
        )
    return str(match)
