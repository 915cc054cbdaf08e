"""Fires' causes, which are the same whatever their case, width, accents or punctuation."""

import re
from collections.abc import Sequence

import pandas as pd

from fire_ops.readers.numerals import ascii_forms, plain

LISTED_CAUSES = 12


def has_cause(causes: pd.Series, wanted: Sequence[str]) -> pd.Series:
    """Whether each cause is one of the wanted ones."""
    return cause_keys(causes).isin([_key(cause) for cause in wanted])


def cause_keys(causes: pd.Series) -> pd.Series:
    """A form that all spellings of a cause share."""
    return causes.map({cause: _key(cause) for cause in causes.dropna().unique()})


def count_causes(causes: pd.Series) -> str:
    """Such as `lightning: 4, arson: 2, no cause: 1`, each under its first spelling."""
    counts = usual_spellings(causes).fillna("no cause").value_counts()
    listed = [f"{cause}: {count:,}" for cause, count in counts.iloc[:LISTED_CAUSES].items()]
    rest = counts.iloc[LISTED_CAUSES:].sum()
    return ", ".join([*listed, f"others: {rest:,}"] if rest else listed)


def usual_spellings(causes: pd.Series) -> pd.Series:
    """Each cause as the first of its rows spells it."""
    return causes.groupby(cause_keys(causes), dropna=False).transform("first")


def _key(cause: str) -> str:
    """In codes, the marks count and leading zeros do not: 1.1 is not 11, nor -1 1, but 01 is 1."""
    text = ascii_forms(cause).strip()
    numbers = re.findall(r"(?:^-)?\d+", re.sub(r"^(\d+)[.,]0$", r"\1", text))
    return " ".join([re.sub(r"\d", "", plain(text)), *(number.lstrip("0") for number in numbers)])
