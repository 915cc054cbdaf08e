"""Sentences that can be said in any language of the catalogues."""

import tomllib
from datetime import date, datetime
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, get_args

from babel.dates import format_date

from fire_ops.config.duty import Language

LANGUAGES: tuple[str, ...] = get_args(Language)


@cache
def catalogue(language: str) -> dict[str, str]:
    """Return the templates of all the language's files, by `section.key`."""
    return {
        f"{section}.{key}": text
        for file in sorted((files(__package__) / "catalogues" / language).iterdir(), key=str)
        for section, texts in tomllib.loads(file.read_text("utf-8")).items()
        for key, text in texts.items()
    }


class Message:
    """A catalogue's template and its values, which may be days, messages or lists of them."""

    def __init__(self, key: str, /, **values: Any) -> None:
        self.key, self.values = key, values

    def text(self, language: str) -> str:
        values = {name: say(value, language) for name, value in self.values.items()}
        return catalogue(language)[self.key].format(**values)


class ShortDay(NamedTuple):
    """A day that is named without its month, among others close by."""

    day: date


def say(value: Any, language: str) -> Any:
    """Put a value into words. Numbers are left for the template to round."""
    match value:
        case Message():
            return value.text(language)
        case datetime():
            return f"{say(value.date(), language)} {value:%H:%M}"
        case ShortDay():
            return format_date(value.day, catalogue(language)["format.short_day"], locale=language)
        case date():
            return format_date(value, catalogue(language)["format.day"], locale=language)
        case list():
            return catalogue(language)["format.separator"].join(say(part, language) for part in value)
    return value


def translations(value: Any) -> dict[str, str]:
    """Put a value into words in each language."""
    return {language: str(say(value, language)) for language in LANGUAGES}
