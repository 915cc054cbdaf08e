"""What all pages share: one file each, in every language, that asks the network for nothing."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fire_ops.bulletin import fire_phrases, phrases
from fire_ops.bulletin.briefing import brief
from fire_ops.bulletin.messages import LANGUAGES, Message, catalogue, translations
from fire_ops.bulletin.positions import coordinates
from fire_ops.config import Region


def fill(template: str, region: Region, assets: Sequence[str] = (), **context: Any) -> str:
    """Return a template's HTML. `assets` are the styles and scripts that it embeds beside those of all pages."""
    style, script = (
        "\n".join(
            files(__package__).joinpath(name).read_text("utf-8")
            for name in (f"templates/frame{suffix}", *assets)
            if name.endswith(suffix)
        )
        for suffix in (".css", ".js")
    )
    return (
        _templates()
        .get_template(template)
        .render(
            region=region,
            style=Markup(style),
            script=Markup(script),
            # The page's policy runs this script and no other, whatever a name holds.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **context,
        )
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters["say"] = _in_all_languages
    templates.globals.update(
        phrases=phrases,
        fire_phrases=fire_phrases,
        coordinates=coordinates,
        brief=brief,
        Message=Message,
        t=lambda key, **values: _in_all_languages(Message(key, **values)),
        languages={language: catalogue(language)["format.language"] for language in LANGUAGES},
    )
    return templates


def _in_all_languages(value: Any) -> Markup:
    """The style sheet shows the one that the reader chose."""
    spans = (Markup('<span lang="{}">{}</span>').format(*pair) for pair in translations(value).items())
    return Markup().join(spans)
