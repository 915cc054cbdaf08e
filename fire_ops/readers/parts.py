"""Values that a table spreads over several columns: degrees, minutes and seconds, or year, month and day."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from fire_ops.readers.datums import DATUM_WORDS
from fire_ops.readers.numerals import ascii_forms, plain

LEVELS = " / "
"""What joins the rows of a header that has several."""

WORDS = {
    "degrees": "度 d deg degs degree degrees grados graus degres gradi grad",
    "minutes": "分 m min mins minute minutes minutos minuti minuten",
    "seconds": "秒 s sec secs second seconds seg segundos secondes secondi sekunden",
    "hemisphere": "半球 hem hemi hemisphere hemisferio",
    "longitude": "ew we 东西",
    "latitude": "ns sn 南北",
    "direction": "方向 dir direction ref h",
    "year": "年 年份 年度 year yr yyyy ano annee anno jahr",
    "month": "月 月份 month mon mo mm mes mois mese monat",
    "day": "日 day dd dia jour giorno tag",
}
_SYMBOLS = str.maketrans({"°": "deg", "º": "deg", "′": "min", "’": "min", "'": "min", "″": "sec", '"': "sec"})
# What a header may say about a coordinate without changing which one it is.
_REMARKS = re.compile(
    rf"{DATUM_WORDS}|(wgs|cgcs)\d*|2000|gps|坐标系?|地图|地理|十进制度?|度分秒|decimal|dms$|d+mm(ss|m*)$"
)


def header_forms(header: Sequence[str]) -> list[set[str]]:
    """For each column, the plain forms under which it may be known, without remarks such as its datum.

    `place / longitude / deg` is also `longitude deg` and `deg`. The first column under `longitude` is that too.
    """
    forms: list[set[str]] = []
    previous: list[str] = []
    for name in header:
        levels = name.split(LEVELS)
        groups = levels[:-1] if levels[:-1] != previous[:-1] else []
        runs = ["".join(levels[start:]) for start in range(len(levels))] + groups
        runs += [re.sub(r"[(\[].*", "", ascii_forms(run)) for run in [levels[-1], *groups] if len(levels) > 1]
        forms.append({_REMARKS.sub("", plain(run.replace("''", '"').translate(_SYMBOLS))) for run in runs})
        previous = levels
    return forms


def phrases(stems: Iterable[str], *parts: str) -> set[str]:
    """The plain headers that join a stem to the word for a part, such as `latmin` or `minlat`."""
    words = [word for part in parts for word in WORDS[part].split()]
    return {phrase for stem in stems for word in words for phrase in (stem + word, word + stem)}


def angle_parts(forms: Sequence[set[str]], role: str, position: int, stems: Sequence[str]) -> dict[str, int]:
    """The columns of minutes, seconds and hemisphere that belong to the degrees in a column."""
    found: dict[str, int] = {}
    # A cell merged over three columns leaves the other two without a name.
    forms = list(forms)
    for i, part in enumerate(["min", "sec"], position + 1):
        if i >= len(forms) or forms[i] - {"", f"unnamed{i}"}:
            break
        forms[i] = {part}
    for part in "minutes", "seconds", "hemisphere":
        # A bare `min` or `direction` elsewhere in the row is about something else, but a bare `N/S` is not.
        named = phrases(stems, part)
        if part == "hemisphere":
            named |= phrases(stems, "direction") | phrases(["", *stems], role)
        beside = position + len(found) + 1
        if beside < len(forms) and forms[beside] & (named | phrases([""], part)):
            found[part] = beside
        elif apart := [i for i, form in enumerate(forms) if form & named]:
            found[part] = min(apart, key=lambda i: abs(i - position))
    return {
        part: i for part, i in found.items() if i != position and (part != "seconds" or "minutes" in found)
    }


def date_parts(forms: Sequence[set[str]], position: int, stems: Sequence[str]) -> dict[str, int]:
    """The columns of year, month and day, if they stand together and the given column is one of them."""
    for start in range(max(position - 2, 0), position + 1):
        found = {
            part: i
            for part in ("year", "month", "day")
            for i in range(start, min(start + 3, len(forms)))
            if forms[i] & phrases(["", *stems], part)
        }
        if len(set(found.values())) == 3:
            return found
    return {}


def join_parts(texts: pd.Series, parts: Mapping[str, pd.Series]) -> pd.Series:
    """A role's column as it would be written with its parts in the same cell."""
    parts = {part: column.str.replace(r"[.,]0+$", "", regex=True) for part, column in parts.items()}
    if "year" in parts:
        numbered = parts["year"] + "-" + parts["month"].str.rstrip("月") + "-" + parts["day"]
        return numbered.str.replace(r"^(\d+)年?-", r"\1年", regex=True).where(
            parts["month"].str.match(r"\d"), parts["day"] + " " + parts["month"] + " " + parts["year"]
        )
    if "minutes" in parts and parts["minutes"].notna().any():
        degrees = texts.str.replace(r"[.,]0+$", "", regex=True)
        # Whole degrees without their minutes would be up to 110 km off, so they are left unreadable.
        angle = degrees + " " + parts["minutes"].fillna("?")
        if "seconds" in parts:
            angle += (" " + parts["seconds"]).fillna("")
        texts = angle.where(degrees.str.fullmatch(r"\D*\d{1,3}\D*"), texts)
    return texts + (" " + parts["hemisphere"]).fillna("") if "hemisphere" in parts else texts
