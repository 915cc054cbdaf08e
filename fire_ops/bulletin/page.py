"""The bulletin: one self-contained page in all languages. Its words need no script, its map and tables do."""

from fire_ops.bulletin import summary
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
    fires = []
    if situation.near_lines is not None and situation.spans is not None:
        nearest = situation.near_lines.head(LISTED_FIRES)
        fires = [(fire, situation.spans.iloc[fire["span"]]) for _, fire in nearest.iterrows()]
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
        due=overdue_at(situation.region, situation.issue_day),
        data=page_data(situation),
    )
