"""Issue the bulletin, and keep the issued ones with an index and a copy of the latest."""

import json
import posixpath
from datetime import date

from fire_ops.products.pipeline import Pipeline
from fire_ops.products.situation import gather
from fire_ops.reports.bulletin import index_entry, render, render_index
from fire_ops.reports.situation import Situation

NAME = "bulletin"


def issue(pipeline: Pipeline, issue_day: date) -> tuple[str, Situation]:
    """Write the day's page, and return its path and what it was written from."""
    store, situation = pipeline.store, gather(pipeline, issue_day)
    page, path = render(situation).encode(), store.path(NAME, issue_day, "html")
    store.write(path, page)
    store.write(store.path(NAME, issue_day, "json"), json.dumps(index_entry(situation)).encode())

    folder, days = posixpath.dirname(store.path(NAME, None, "html")), store.days(NAME)
    if issue_day == days[-1]:
        store.write(f"{folder}/latest.html", page)
    entries = [(day, json.loads(store.fs.cat_file(store.path(NAME, day, "json")))) for day in reversed(days)]
    store.write(f"{folder}/index.html", render_index(pipeline.region, entries).encode())
    return path, situation
