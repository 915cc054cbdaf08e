"""The bulletin: one self-contained page in all languages. Its words need no script, its map and tables do."""

import base64

from fire_ops.bulletin import summary
from fire_ops.bulletin.answers import answers, outlook
from fire_ops.bulletin.cards import cards
from fire_ops.bulletin.credits import attribution
from fire_ops.bulletin.faults import faults_of
from fire_ops.bulletin.frame import fill
from fire_ops.bulletin.page_data import page_data
from fire_ops.bulletin.patrol_files import to_gpx, to_kml
from fire_ops.bulletin.patrols import DayPatrols
from fire_ops.bulletin.situation import Situation, overdue_at
from fire_ops.config import Region

ASSETS = (
    *("vendor/leaflet.css", "vendor/tabulator_simple.min.css", "templates/bulletin.css"),
    *("vendor/leaflet.js", "vendor/tabulator.min.js"),
    *(f"templates/{name}.js" for name in ("common", "map", "marks", "detail", "search", "tables", "page")),
)
MEDIA_TYPES = {"gpx": "application/gpx+xml", "kml": "application/vnd.google-earth.kml+xml"}


def render(situation: Situation, patrols: list[DayPatrols], files: dict[str, bytes]) -> str:
    """Return the bulletin's HTML. It holds the `patrol_files`, so that they can be saved with no network."""
    return fill(
        "bulletin.html",
        situation.region,
        ASSETS,
        situation=situation,
        due=overdue_at(situation.region, situation.issue_day),
        faults=faults_of(situation),
        summary=summary,
        answers=answers(situation, patrols),
        patrols=patrols,
        downloads={
            suffix: f"data:{MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"
            for suffix, content in files.items()
        },
        outlook=outlook(situation),
        cards=cards(situation),
        attribution=attribution(situation.region, situation.issue_day.year),
        data=page_data(situation, patrols),
    )


def patrol_files(region: Region, patrols: list[DayPatrols]) -> dict[str, bytes]:
    """Return the first day's list for a crew's phone, by suffix."""
    return {"gpx": to_gpx(region, patrols[0]), "kml": to_kml(region, patrols[0])} if patrols else {}
