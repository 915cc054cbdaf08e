"""The bulletin: one self-contained page in all languages. Its words need no script, its map and tables do."""

from fire_ops.bulletin import fire_phrases, summary
from fire_ops.bulletin.cards import cards
from fire_ops.bulletin.credits import attribution
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.frame import fill
from fire_ops.bulletin.page_data import page_data
from fire_ops.bulletin.situation import Situation, overdue_at

STYLES = ("vendor/leaflet.css", "vendor/tabulator_simple.min.css", "templates/bulletin.css")
SCRIPTS = (
    *("vendor/leaflet.js", "vendor/tabulator.min.js"),
    *(f"templates/{name}.js" for name in ("common", "map", "detail", "tables", "page")),
)
LISTED_FIRES = 40


def render(situation: Situation) -> str:
    """Return the bulletin's HTML."""
    fires = [line for _, line in situation.burning.lines.head(LISTED_FIRES).iterrows()]
    return fill(
        "bulletin.html",
        situation.region,
        STYLES + SCRIPTS,
        situation=situation,
        summary=summary,
        cards=cards(situation),
        attribution=attribution(situation.region, situation.issue_day.year),
        faults=faults_of(situation),
        fires=fires,
        fire_phrases=fire_phrases,
        due=overdue_at(situation.region, situation.issue_day),
        data=page_data(situation),
    )
