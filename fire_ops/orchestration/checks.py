"""The checks that every product has, and their results."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import dagster as dg

from fire_ops.schema.days import describe

if TYPE_CHECKING:
    from fire_ops.store import Store

INTACT, UNHINDERED = "days_are_intact", "nothing_went_wrong"


def intact_spec(key: dg.AssetKey) -> dg.AssetCheckSpec:
    """Return an asset's check `days_are_intact`."""
    # Blocking also lets a later step of the same run start, although this one gives no output.
    description = (
        "All that is published of the run's days reads back with the checksums that it was written with."
    )
    return dg.AssetCheckSpec(INTACT, asset=key, description=description, blocking=True)


def unhindered_spec(key: dg.AssetKey) -> dg.AssetCheckSpec:
    """Return an asset's check `nothing_went_wrong`."""
    return dg.AssetCheckSpec(
        UNHINDERED, asset=key, description="The run did not have to go on without something."
    )


def result(key: dg.AssetKey, name: str, faults: Sequence[str], **metadata: Any) -> dg.AssetCheckResult:
    """Return a check's result, which only warns of its faults."""
    return dg.AssetCheckResult(
        passed=not faults,
        asset_key=key,
        check_name=name,
        severity=dg.AssetCheckSeverity.WARN,
        description=" ".join(dict.fromkeys(faults)) or None,
        metadata={**metadata, "faults": list(faults)},
    )


def evaluation(found: dg.AssetCheckResult) -> dg.AssetCheckEvaluation:
    """Return a result as an event, for a check that the running step did not plan."""
    assert found.asset_key and found.check_name  # noqa: PT018
    return dg.AssetCheckEvaluation(
        found.asset_key,
        found.check_name,
        found.passed,
        found.metadata,
        severity=found.severity,
        description=found.description,
    )


def intact(
    store: "Store", key: dg.AssetKey, product: str, days: Sequence[date | None]
) -> dg.AssetCheckResult | None:
    """Read a product's published days back. With none, there is nothing to check."""
    if not (records := store.records(product, days)):  # type: ignore[type-var]
        return None
    damaged = store.damaged(product, records)  # type: ignore[type-var]
    which = describe(day for day in damaged if day) or product
    faults = [f"{which}: damaged. Materialize that again."] if damaged else []
    return result(key, INTACT, faults, checked=len(records))._replace(severity=dg.AssetCheckSeverity.ERROR)
