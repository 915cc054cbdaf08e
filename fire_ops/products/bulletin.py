"""Issue the bulletin from the store."""

from datetime import date

from fire_ops.errors import FireOpsError
from fire_ops.products.pipeline import Pipeline
from fire_ops.reports.bulletin import render


def issue(pipeline: Pipeline, issue_day: date) -> tuple[str, date]:
    """Write the page for the newest day with risk up to `issue_day`, and return its path and that day."""
    store, region = pipeline.store, pipeline.region
    day = max((day for day in store.days(pipeline.fire_risk.name) if day <= issue_day), default=None)
    if day is None:
        raise FireOpsError(f"No fire risk is published up to {issue_day}: run `fire-ops nightly`.")
    pipeline.fire_risk.require_current([day])
    lines = None
    if region.lines:
        pipeline.line_risk.require_current([day])
        lines = pipeline.line_risk.read_cells(day), pipeline.line_risk.read(day)
    provenance = pipeline.fire_risk.require([day])[day].provenance
    danger_class = pipeline.fire_risk.read(day)["danger_class"]
    page = render(region, pipeline.grid, issue_day, day, provenance, danger_class, lines)
    path = store.path("bulletin", issue_day, "html")
    store.write(path, page.encode())
    return path, day
