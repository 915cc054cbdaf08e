"""Issue the bulletin, and keep the issued ones with an index and a copy of the latest."""

import json
import posixpath
from contextlib import suppress
from datetime import date

from fire_ops import home
from fire_ops.products.pipeline import Pipeline
from fire_ops.products.situation import gather
from fire_ops.reports.bulletin import index_entry, render, render_index
from fire_ops.reports.situation import Situation

NAME = "bulletin"


def issue(pipeline: Pipeline, issue_day: date) -> tuple[str, Situation]:
    """Write the day's page, and return its path or URL and what it was written from."""
    store, path = pipeline.store, pipeline.store.path(NAME, issue_day, "html")
    folder = posixpath.dirname(store.path(NAME, None, "html"))
    with home.lock(pipeline.region.name, NAME):  # or an earlier day's page could end up as the latest
        pipeline.notices.set(issue_day, f"models-{NAME}", [])  # those of an earlier attempt
        situation = gather(pipeline, issue_day)
        store.write(path, page := render(situation).encode())
        store.write(store.path(NAME, issue_day, "json"), json.dumps(index_entry(situation)).encode())
        days = store.days(NAME)
        if issue_day == days[-1]:
            store.write(f"{folder}/latest.html", page)
        store.write(f"{folder}/index.html", _index(pipeline, days).encode())
    return store.url + path.removeprefix(store.root), situation


def _index(pipeline: Pipeline, days: list[date]) -> str:
    paths = {pipeline.store.path(NAME, day, "json"): day for day in reversed(days)}
    entries = []
    for path, content in pipeline.store.fetch(paths).items():
        with suppress(ValueError):  # an old day's damaged entry must not cost tonight's bulletin
            entries.append((paths[path], json.loads(content)))
    return render_index(pipeline.region, entries)
