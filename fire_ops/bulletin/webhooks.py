"""The fields that an alert carries beside its words, for the addresses that programs read."""

import json
from collections.abc import Set
from typing import TYPE_CHECKING

from fire_ops.bulletin.latest_schema import Latest, Webhook
from fire_ops.config import Region

if TYPE_CHECKING:
    from apprise import Apprise

FIELD = "data"


def data(region: Region, topic: str, about: Set[str], document: Latest | None) -> str:
    """Return as JSON the items of `latest.json` with some ids, with all its warnings and what dates it."""
    if document is None:
        language = region.bulletin.language
        bare = Webhook(topic=topic, region=region.name, is_simulated=region.simulated, language=language)
        return bare.model_dump_json()
    news = {
        "incidents": [incident for incident in document.incidents if incident.incident_id in about],
        "places": [place for place in document.places if place.place_id in about],
        "spans": [span for span in document.spans if {span.span_id, span.place_id, span.incident_id} & about],
    }
    return Webhook(topic=topic, **dict(document) | news).model_dump_json()


def attach(sender: "Apprise", data: str) -> None:
    """Add the fields to what a `json://` address gets as an object, and a `form://` one as text."""
    from apprise.plugins.custom_form import (
        NotifyForm,
    )  # Apprise is slow to import, and most rounds send nothing
    from apprise.plugins.custom_json import NotifyJSON

    for service in sender if data else ():
        if isinstance(service, NotifyJSON | NotifyForm):
            service.payload_extras[FIELD] = json.loads(data) if isinstance(service, NotifyJSON) else data
