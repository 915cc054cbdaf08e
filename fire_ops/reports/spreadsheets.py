"""Tables for people who will open them in a spreadsheet."""

import re

import pandas as pd

_FORMULA = re.compile(r"^(?![+-]\d+([.,]\d+)?([eE][+-]?\d+)?$)(?=\s*[=+\-@]|[\t\r])")


def spreadsheet_safe_csv(rows: pd.DataFrame, header: bool = True) -> str:
    """CSV in which an apostrophe keeps text such as `=cmd|…` from running as a formula."""

    def defuse(value: object) -> object:
        return _FORMULA.sub("'", value) if isinstance(value, str) else value

    texts = rows.select_dtypes(["object", "string"])
    safe = rows.assign(**{name: column.map(defuse) for name, column in texts.items()})
    return safe.rename(columns=defuse).to_csv(index=False, header=header, lineterminator="\n")
