"""`latest.json` and `latest.gpkg`: a night writes them whole, and a round of the watch renews their fires."""

import json
from collections.abc import Iterable
from contextlib import suppress

import geopandas as gpd
import pandas as pd

from fire_ops.bulletin import archive, fire_phrases, latest_files, summary
from fire_ops.bulletin import latest_items as items
from fire_ops.bulletin.faults import Fault, faults_of, fire_faults
from fire_ops.bulletin.latest_files import GEOPACKAGE, JSON, SCHEMA
from fire_ops.bulletin.latest_layers import spans_in, to_geopackage
from fire_ops.bulletin.latest_schema import Bulletin, Fires, Latest, Span, json_schema
from fire_ops.bulletin.messages import Message, say
from fire_ops.bulletin.patrols import patrols_of
from fire_ops.bulletin.situation import Situation, overdue_at
from fire_ops.products.catalog import Pipeline
from fire_ops.products.threats import Burning
from fire_ops.reports.threat_marks import AS_ISSUED, Marks, lists_only_starts
from fire_ops.schema.classes import LINE, UNKNOWN
from fire_ops.store import Store


def of(situation: Situation) -> Latest:
    """Return what a night's bulletin says, for other programs."""
    region, burning, language = situation.region, situation.burning, situation.region.bulletin.language
    patrols, marks = {each.day: each for each in patrols_of(situation)}, Marks.of(burning)
    of_fires = list(fire_faults(burning))
    others = [fault for fault in faults_of(situation) if fault.cause not in {each.cause for each in of_fires}]
    document = _fires_alone(burning, of_fires, "night", situation.is_replay)
    document.bulletin = Bulletin(
        issue_day=situation.issue_day,
        issued_at=situation.issued_at,
        overdue_at=overdue_at(region, situation.issue_day),
        headline=summary.headline(situation).text(language),
    )
    document.warnings += items.warnings_of(others, language, is_about_fires=False)
    document.days = [items.day_of(situation, risk, patrols.get(risk.day)) for risk in situation.days]
    document.places = [place for each in patrols.values() for place in items.places_of(situation, each)]
    for risk in situation.days[: region.alerts.days_ahead + 1] if patrols else ():
        document.spans += items.listed_spans(marks.on(items.span_table(situation, risk, patrols[risk.day])))
    return document


def issue(store: Store, situation: Situation, document: Latest) -> None:
    """Keep a night's document with its page, and make it the latest if that page is. Call it after the page."""
    day, first_day = situation.issue_day, patrols_of(situation)[:1]
    tables = [items.span_table(situation, situation.today, patrols) for patrols in first_day]
    with latest_files.turn(store):
        if _may_replace(_read(store, own := store.path(archive.NAME, day, AS_ISSUED)), situation.is_replay):
            store.write(own, document.model_dump_json().encode())
            if day == archive.latest_day(store) and _may_replace(_standing(store), situation.is_replay):
                _write(store, document, Marks.of(situation.burning).on(tables[0] if tables else _no_spans()))


def refresh(pipeline: Pipeline, burning: Burning, faults: Iterable[Fault], replay: bool = False) -> Latest:
    """Renew the incidents, the marks on spans and the warnings of fires. The bulletin's own figures stay."""
    store, marks = pipeline.store, Marks.of(burning)
    document, spans, later = _fires_alone(burning, faults, "watch", replay), _no_spans(), []
    with latest_files.turn(store):
        old = _standing(store) or _read(store, store.path(archive.NAME, archive.latest_day(store), AS_ISSUED))
        # A replay knows no later bulletin, and a real round no replayed one.
        if (
            old
            and old.bulletin
            and old.is_replay == replay
            and not (replay and old.bulletin.issued_at > burning.at)
        ):
            document.bulletin, document.days, document.places = old.bulletin, old.days, old.places
            document.warnings += [warning for warning in old.warnings if not warning.is_about_fires]
            spans = _standing_spans(store, old)
            later = [dict(span) for span in old.spans if span.date > old.days[0].date]
        spans = marks.on(_with_threatened(spans, document, burning))
        document.spans = items.listed_spans(spans) + (
            items.listed_spans(marks.on(pd.DataFrame(later))) if later else []
        )
        if _may_replace(old, replay):
            _write(store, document, spans)
    return document


def _fires_alone(burning: Burning, faults: Iterable[Fault], checked_by: str, replay: bool) -> Latest:
    region, language = burning.region, burning.region.bulletin.language
    if lists_only_starts(region):  # always so, and so no fault of the night's to alert on
        faults = [*faults, Fault("only_starts", Message("card.unrecorded"))]
    return Latest(
        region=region.name,
        is_simulated=region.simulated,
        is_replay=replay,
        language=language,
        fires=Fires(
            checked_at=burning.at.astimezone(region.timezone),
            checked_by=checked_by,
            known_until=burning.known_until and burning.known_until.astimezone(region.timezone),
            is_complete=Marks.of(burning).is_complete,
            reach_model=burning.model,
            headline=say(fire_phrases.headline(burning), language),
        ),
        warnings=list(items.warnings_of(faults, language, is_about_fires=True)),
        incidents=list(items.incidents_of(burning)),
    )


def _with_threatened(spans: gpd.GeoDataFrame, document: Latest, burning: Burning) -> gpd.GeoDataFrame:
    """Add the threatened spans that no night has assessed, as on the first day or after a change of the lines."""
    threatened = burning.threatened_spans
    if (new := threatened[~threatened["span_id"].isin(spans["span_id"])]).empty:
        return spans
    day = document.days[0].date if document.days else burning.at.astimezone(burning.region.timezone).date()
    new = new.to_crs(4326).assign(
        date=str(day), danger_class=LINE[UNKNOWN].name, line_class=LINE[UNKNOWN].name
    )
    return pd.concat([spans, new.filter(spans.columns)], ignore_index=True)


def _no_spans() -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame(columns=list(Span.model_fields), geometry=[], crs=4326)


def _may_replace(old: Latest | None, replay: bool) -> bool:
    return not replay or old is None or old.is_replay


def _standing(store: Store) -> Latest | None:
    return _read(store, latest_files.path_of(store, JSON))


def _read(store: Store, path: str) -> Latest | None:
    """Leave out the incidents, which are always replaced, and the lists of a document that has no bulletin."""
    with suppress(KeyError, ValueError):  # a damaged file must not cost the news of a fire
        head, _, lists = store.fetch([path])[path].partition(b',"incidents":[')
        document = Latest.model_validate_json(head + b"}")
        if document.bulletin:
            return Latest.model_validate_json(head + lists[lists.index(b'],"days":[') + 1 :])
        return document
    return None


def _standing_spans(store: Store, old: Latest) -> gpd.GeoDataFrame:
    """Only the GeoPackage has all spans. If it is lost, those of the JSON stand without their shapes."""
    path = latest_files.path_of(store, GEOPACKAGE)
    with suppress(KeyError, RuntimeError):
        return spans_in(store.fetch([path])[path])
    rows = [span.model_dump(mode="json") for span in old.spans if span.date == old.days[0].date]
    return gpd.GeoDataFrame(rows, columns=list(Span.model_fields), geometry=[None] * len(rows), crs=4326)


def _write(store: Store, document: Latest, spans: gpd.GeoDataFrame) -> None:
    """The JSON comes last, so whoever sees it change finds the others ready."""
    for name, content in (
        (SCHEMA, json.dumps(json_schema(), indent=1).encode()),
        (GEOPACKAGE, to_geopackage(document, spans)),
        (JSON, document.model_dump_json().encode()),
    ):
        store.write(latest_files.path_of(store, name), content)
