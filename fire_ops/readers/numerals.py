"""Numbers and words as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = {
    "point": re.compile(r"[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?"),
    "comma": re.compile(r"[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d*)?"),
}
_SEPARATORS = {"point": str.maketrans("", "", ", '"), "comma": str.maketrans("", "", ". '")}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SENTINEL = re.compile(r"-?(9{3,}|3276[678]|32744|99999\d)(\.9+)?|-99(\.9+)?")
_DASHES = str.maketrans("−–—‐", "----")


def ascii_forms(text: str) -> str:
    """Replace full-width characters, special spaces and typographic minus signs by their plain forms."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DASHES)


def plain(text: str) -> str:
    """Text without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def is_sentinel(number: float) -> bool:
    """Whether a number is one that programs write for an unknown value, such as -9999, 999.9 or 32766."""
    return bool(_SENTINEL.fullmatch(f"{number:.12g}"))


def parse_number(text: str, decimal: str) -> float:
    """The finite number in a cell, or NaN. The decimal mark only settles cases such as `1,234`."""
    text = ascii_forms(text)
    for mark in (decimal, "comma" if decimal == "point" else "point"):
        digits = text.translate(_SEPARATORS[mark]) if _GROUPED[mark].fullmatch(text) else text
        if _NUMBER.fullmatch(digits := digits.replace(",", ".") if mark == "comma" else digits):
            return float(digits) if math.isfinite(float(digits)) else math.nan
    return math.nan


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves: `12,5` and `1.234.567` prove a comma, but `1,234` nothing."""
    marks = set()
    for text in texts:
        if (last := re.fullmatch(r"[+-]?[\d., ']*([.,])\d+", text)) and not _EITHER_WAY.fullmatch(text):
            mark, other = ("comma", "point") if last[1] == "," else ("point", "comma")
            if text.count(last[1]) == 1:
                marks.add(mark)
            elif _GROUPED[other].fullmatch(text):
                marks.add(other)
    return marks


def has_doubtful_comma(text: str) -> bool:
    """Tell whether a number's comma could mark decimals as well as thousands."""
    return "," in text and bool(_EITHER_WAY.fullmatch(text))
