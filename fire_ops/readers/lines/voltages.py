"""Voltages as utilities write them."""

import logging
import math
import re

import pandas as pd

from fire_ops.readers.numerals import ascii_forms, parse_number
from fire_ops.readers.tables.columns import Table

log = logging.getLogger(__name__)

MAX_VOLTAGE_KV = 1_200  # no line runs higher, so a larger number is in volts
MIN_VOLTAGE_V = 100
_VOLTAGE = re.compile(
    r"((?<![^ ;,|(])-)?(\d+(?:[., ]\d{3}(?!\d))*(?:[.,]\d+)?(?:e[+-]?\d+)?) ?(kv|千伏|万|v|伏)?",
)
_SENTINEL = re.compile(r"9{3,}|32767|65535")


def parse_voltage_kv(text: str, header_unit: str = "") -> float:
    """The highest voltage in text such as `220000;400000`, `500kV`, `±800 kV`, `22万伏` or `66,000 V`, or NaN.

    Codes for an unknown value, such as `-1`, `-999999` and `9999`, are no voltages.
    """
    voltages_kv = []
    for minus, digits, unit in _VOLTAGE.findall(ascii_forms(text).lower()):
        size = parse_number(digits, "comma" if "." in digits else "point")  # 220.000 is volts too
        is_pole = unit and size >= 100  # of a direct-current line, as in -500 kV
        if (minus and not is_pole) or _SENTINEL.fullmatch(f"{size:f}".replace(".", "").rstrip("0")):
            continue
        # Under a header in volts, a number below any mains voltage is in kV all the same.
        unit = unit or ("" if header_unit == "v" and size < MIN_VOLTAGE_V else header_unit)
        in_volts = unit in ("v", "伏") or size > MAX_VOLTAGE_KV
        voltages_kv.append(size / 1000 if in_volts else size * 10 if unit == "万" else size)
    return max((kv for kv in voltages_kv if 0 < kv <= MAX_VOLTAGE_KV), default=math.nan)


def read_voltages_kv(table: Table) -> pd.Series:
    """A line with an unreadable voltage is still a line to assess."""
    texts = table.text("voltage")
    header = ascii_forms(table.columns.get("voltage", "")).lower()
    unit = (
        "万"
        if "万" in header
        else "v"
        if re.search(r"(?<![a-z])(v|volts?|voltios)(?![a-z])|(?<!千)伏", header)
        else ""
    )
    known = {text: parse_voltage_kv(text, unit) for text in texts.dropna().unique()}
    if unread := [text for text, kv in known.items() if math.isnan(kv)]:
        log.warning("%s: left the voltage unknown where it is %s", table.path, unread[:10])
    return texts.map(known).astype(float)
