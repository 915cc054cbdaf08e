"""The bulletin: one self-contained page in all languages. Its words need no script, its map and tables do."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fire_ops.bulletin import phrases, summary
from fire_ops.bulletin.cards import cards
from fire_ops.bulletin.credits import attribution
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.messages import LANGUAGES, Message, catalogue, translations
from fire_ops.bulletin.page_data import page_data
from fire_ops.bulletin.situation import Situation
from fire_ops.config import Region

STYLES = ("vendor/leaflet.css", "vendor/tabulator_simple.min.css", "templates/bulletin.css")
SCRIPTS = (
    *("vendor/leaflet.js", "vendor/tabulator.min.js"),
    *(f"templates/{name}.js" for name in ("common", "map", "detail", "tables", "page")),
)
LISTED_FIRES = 40


def render(situation: Situation) -> str:
    """Return the bulletin's HTML."""
    script = ";\n".join(map(_asset, SCRIPTS))
    fires = []
    if situation.near_lines is not None and situation.spans is not None:
        nearest = situation.near_lines.head(LISTED_FIRES)
        fires = [(fire, situation.spans.iloc[fire["span"]]) for _, fire in nearest.iterrows()]
    return _fill(
        "bulletin.html",
        situation.region,
        situation=situation,
        summary=summary,
        cards=cards(situation),
        attribution=attribution(situation.region, situation.issue_day.year),
        faults=faults_of(situation),
        fires=fires,
        data=page_data(situation),
        style=Markup("\n".join(map(_asset, STYLES))),
        script=Markup(script),
        # The page's policy runs this script and no other, whatever a name holds.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def index_entry(situation: Situation) -> dict[str, Any]:
    """Return what the index says of a bulletin."""
    return {
        "headline": translations(summary.headline(situation)),
        "faults": list(dict.fromkeys(fault.cause for fault in faults_of(situation))),
        "replay": situation.is_replay,
    }


def render_index(region: Region, entries: Sequence[tuple[date, dict[str, Any]]]) -> str:
    """Return the HTML that lists all bulletins."""
    return _fill("index.html", region, entries=entries, style=Markup(_asset(STYLES[-1])))


def _fill(template: str, region: Region, **context: Any) -> str:
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters["say"] = _in_all_languages
    return templates.get_template(template).render(
        region=region,
        phrases=phrases,
        Message=Message,
        t=lambda key, **values: _in_all_languages(Message(key, **values)),
        languages={language: catalogue(language)["format.language"] for language in LANGUAGES},
        **context,
    )


def _in_all_languages(value: Any) -> Markup:
    """The style sheet shows the one that the reader chose."""
    spans = (Markup('<span lang="{}">{}</span>').format(*pair) for pair in translations(value).items())
    return Markup().join(spans)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
