"""The shifted datums of Chinese web maps: how files name them, and the way back to WGS84."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pyproj import Geod

from fire_ops.errors import FireOpsError
from fire_ops.readers.numerals import ascii_forms, plain
from fire_ops.schema.table_format import option

# Chinese web maps shift every position by hundreds of metres, and Baidu's shifts it again.
# Their names are also those of places and lines, so they count only alone or before a word such as 坐标.
_SHIFTED_DATUMS = {
    "BD-09": r"百度(?![^地坐经纬\W_])|baidu|bd[-_ ]?09(?:ll)?|(?<![a-z])bd(?=_?l[aon])|(?<=_)bd$",
    "GCJ-02": r"(?:火星|高德|腾讯)(?![^地坐经纬\W_])|国测局|gcj(?:02)?|gaode|tencent|(?<![a-z])amap",
}
DATUM_WORDS = "|".join(_SHIFTED_DATUMS.values())
TRUE_DATUMS = "wgs|cgcs|2000国家|4326|4490"
DATUM_HEADER = re.compile(
    r"(ov)?coord(inate)?s?(type|sys|system|source)|datum|crs|(坐标|经纬度|定位)(系统?)?(类型|来源|基准)|坐标系统?"
)
_DOUBT = re.compile(
    r"[勿不非禁未转否?？]|纠偏|(?<![a-z])(no[nt]?|never|or|conver[a-z]+)(?![a-z])", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"[,;。()\[\]【】\n]")
# All that a plain statement of a datum says.
_STATEMENT = re.compile(
    rf"(gcj|bd)\W?0[29](ll)?|{DATUM_WORDS}|备?注|说明|本表|表中|所有|坐标系?统?|经纬度|来源|类型|地图|[采使]用|[取来]自|[均为是]"
    r"|\b(notes?|all|the|coordinates?|positions|datum|crs|system|are|is|in|from|maps?)\b"
)
_KRASOVSKY = Geod(ellps="krass")


def shifted_datum(text: str) -> str | None:
    """`GCJ-02` or `BD-09`, if a header, a tag or the `crs` option names it or a map that uses it."""
    words = ascii_forms(text).lower()
    return next((datum for datum, names in _SHIFTED_DATUMS.items() if re.search(names, words)), None)


def named_datum(label: str, crs: str | None, path: Path) -> str | None:
    """The datum that a coordinate's header or a row's tag names: a shifted one, `WGS84`, or none."""
    named = {
        datum for datum, names in _SHIFTED_DATUMS.items() if re.search(names, ascii_forms(label).lower())
    }
    is_true = re.search(TRUE_DATUMS, label.lower())
    if named and (is_true or len(named) > 1 or _DOUBT.search(label)):
        if crs:
            return None
        raise unclear_datum(label, path, "names both {} and another datum" if is_true else "mentions {}")
    return named.pop() if named else "WGS84" if is_true else None


def noted_datum(notes: Sequence[str], path: Path) -> str | None:
    """The shifted datum that titles, names or footnotes plainly state. Any other mention of one is refused."""
    if not (mentions := [note for note in notes if shifted_datum(note)]):
        return None
    datum = named_datum(
        "; ".join([*mentions, *(n for n in notes if re.search(TRUE_DATUMS, n.lower()))]), None, path
    )
    clauses = [clause for note in mentions for clause in _CLAUSE_END.split(ascii_forms(note).lower())]
    if not any(shifted_datum(clause) and not plain(_STATEMENT.sub("", clause)) for clause in clauses):
        raise unclear_datum(mentions[0], path)
    return datum


def in_china(lon_lat: np.ndarray) -> bool:
    """Whether any position lies where web maps shift them."""
    return bool(((lon_lat > (72, 17)) & (lon_lat < (136, 54))).all(axis=1).any())


def unclear_datum(text: str, path: Path, finding: str = "mentions {}") -> FireOpsError:
    """The refusal of a file that mentions a shifted datum without stating it."""
    datum = shifted_datum(text) or ""
    return FireOpsError(
        f"{path} {finding.format(datum)} ({text[:80]!r}), which leaves its coordinates in doubt: "
        f"set {option('crs', datum)}, or EPSG:4326"
    )


def unshift(lon_lat: np.ndarray, datum: str | None) -> np.ndarray:
    """Rows of longitude and latitude in WGS84, from those in a datum that `shifted_datum` gave."""
    if datum not in _SHIFTED_DATUMS:
        return lon_lat
    # The shifts have no closed inverse. They vary so slowly that each pass gains two digits.
    true = lon_lat
    for _ in range(4):
        shifted = _to_gcj02(true)
        true = true + lon_lat - (_to_bd09(shifted) if datum == "BD-09" else shifted)
    return true


def _to_gcj02(lon_lat: np.ndarray) -> np.ndarray:
    x, y = (lon_lat - (105, 35)).T

    def waves(degrees: np.ndarray, sizes_by_period: dict[float, float]) -> np.ndarray:
        return (
            2 / 3 * np.sum([s * np.sin(math.tau * degrees / p) for p, s in sizes_by_period.items()], axis=0)
        )

    shared_m = 0.1 * x * y + waves(x, {1 / 3: 20, 1: 20})
    east_m = 300 + x + 2 * y + 0.1 * x**2 + 0.1 * abs(x) ** 0.5 + waves(x, {2: 20, 6: 40, 24: 150, 60: 300})
    north_m = 2 * x + 3 * y - 100 + 0.2 * (y**2 + abs(x) ** 0.5) + waves(y, {2: 20, 6: 40, 24: 160, 60: 320})
    latitude = np.radians(lon_lat[:, 1])
    squeeze = 1 - _KRASOVSKY.es * np.sin(latitude) ** 2
    parallel_radius_m = _KRASOVSKY.a * np.cos(latitude) / squeeze**0.5
    meridian_radius_m = _KRASOVSKY.a * (1 - _KRASOVSKY.es) / squeeze**1.5
    shift = [(east_m + shared_m) / parallel_radius_m, (north_m + shared_m) / meridian_radius_m]
    return lon_lat + np.degrees(shift).T


def _to_bd09(gcj02: np.ndarray) -> np.ndarray:
    x, y = gcj02.T
    radius = np.hypot(x, y) + 2e-5 * np.sin(np.radians(3000 * y))
    angle = np.arctan2(y, x) + 3e-6 * np.cos(np.radians(3000 * x))
    return np.column_stack([radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006])
