"""One asset's turn in a run: its products, its tags, and what becomes of its faults."""

from contextlib import AbstractContextManager, nullcontext
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Self

import dagster as dg

from fire_ops.config import Region
from fire_ops.errors import DISK_FULL, FireOpsError, OutageError, going_on, is_disk_full
from fire_ops.orchestration.orphans import claim_until_exit
from fire_ops.schema.days import DAY, between, describe

if TYPE_CHECKING:
    from fire_ops.products.base import Daily, Fetched
    from fire_ops.products.catalog import Pipeline

FORCE_TAG = "fire_ops/force"
ISSUE_DAY_TAG = "fire_ops/issue_day"
"""Marks a nightly run, and names its day."""
TONIGHT_TAG = "fire_ops/tonight"
"""Marks a night that was asked for on its own day."""
FIRST_DAY_TAG, LAST_DAY_TAG = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"
PLANNED_TAG = "fire_ops/look_back_is_current"
BACKGROUND = {"fire_ops/background": "true"}
"""Tags the jobs that must leave room in the run queue for a night."""
OUTAGE_WAITS_S = (10, 30, 60, 120)
_CHECK = "nothing_went_wrong"
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "")


def is_tonight(region: Region, run: dg.DagsterRun, instance: dg.DagsterInstance) -> bool:
    """Tell a real night from a replay. It stays real if it waits or runs past midnight, until the next is due."""
    issue_day = date.fromisoformat(run.tags[ISSUE_DAY_TAG])
    if issue_day == region.today():
        return True
    record = instance.get_run_record_by_id(run.run_id)
    if not (started_s := record and (record.start_time or record.end_time)):
        return False
    started = datetime.fromtimestamp(started_s, region.timezone)
    return started.date() == issue_day or (
        TONIGHT_TAG in run.tags and started < region.night_of(issue_day + DAY)
    )


class Step:
    """A context in which a user's mistake fails the step with its own words, and an outage is waited out."""

    def __init__(
        self, context: dg.AssetExecutionContext | dg.AssetCheckExecutionContext, region: Region, product: str
    ) -> None:
        self.context, self.region, self.product = context, region, product
        tags = context.run.tags
        self.is_nightly = ISSUE_DAY_TAG in tags
        self.issue_day = date.fromisoformat(tags[ISSUE_DAY_TAG]) if self.is_nightly else region.last_day
        self.notices: list[str] = []

    def __enter__(self) -> Self:
        claim_until_exit(self.context.run.run_id)
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if self.is_nightly and not error:
            try:
                self._leave_notices()
            except OutageError as outage:
                error = outage
        if is_disk_full(error) and not isinstance(error, OutageError):
            error = OutageError(DISK_FULL)
        # Whoever typed a command would rather be told at once.
        launched, attempt = self.context.run.job_code_origin, self.context.op_execution_context.retry_number
        if isinstance(error, OutageError) and launched and attempt < len(OUTAGE_WAITS_S):
            self.context.log.warning(str(error))
            raise dg.RetryRequested(len(OUTAGE_WAITS_S), OUTAGE_WAITS_S[attempt]) from error
        if isinstance(error, FireOpsError | OutageError):
            if launched:  # the whole run would only fail again
                no_retry = {"dagster/retry_on_asset_or_op_failure": "false"}
                self.context.instance.add_run_tags(self.context.run.run_id, no_retry)
            raise dg.Failure(str(error), allow_retries=False) from None

    def _leave_notices(self) -> None:
        # Only a step that asked the registry has its notices, and they are no fault of the product's.
        if registry := vars(self.pipeline).get("registry"):
            self.pipeline.notices.set(self.issue_day, f"models-{self.product}", registry.notices)
            for notice in registry.notices:
                self.context.log.warning(notice)
        self.pipeline.notices.set(self.issue_day, self.product, self.notices)

    @property
    def forced(self) -> bool:
        """Whether current days are to be made again."""
        if (word := self.context.run.tags.get(FORCE_TAG, "").strip().lower()) not in (*_YES, *_NO):
            raise FireOpsError(f"The tag {FORCE_TAG} is {word!r}: make it true or false.")
        return word in _YES

    @cached_property
    def is_replay(self) -> bool:
        """Whether the day of issue is past, so that nothing made for it may pass for what was issued."""
        if self.is_nightly:
            return not is_tonight(self.region, self.context.run, self.context.instance)
        return self.issue_day != self.region.today()

    @cached_property
    def days(self) -> list[date]:
        """The run's daily partitions."""
        tags = self.context.run.tags
        ends = [tags.get(tag) or tags.get("dagster/partition") for tag in (FIRST_DAY_TAG, LAST_DAY_TAG)]
        return between(*(date.fromisoformat(end) if end else self.issue_day for end in ends))

    @cached_property
    def pipeline(self) -> "Pipeline":
        from fire_ops.products.catalog import Pipeline  # the science loads only when a step runs

        return Pipeline(self.region, self.issue_day if self.is_nightly else None)

    def degrading(self) -> AbstractContextManager[None]:
        """In a nightly run, turn any fault into a notice on the bulletin, and go on with what can be done."""
        return going_on(self._note) if self.is_nightly else nullcontext()

    def _note(self, cause: str) -> None:
        self.context.log.warning(cause)
        self.notices.append(cause)

    def update(self, daily: "Daily") -> list[date]:
        """Fetch and publish the run's days, and return those that were made."""
        from fire_ops.products.base import Fetched

        if isinstance(daily, Fetched) and self.is_nightly:
            with self.degrading():
                daily.fetch(sorted({*self.days, *daily.arrears(self.issue_day)}))
            with self.degrading():
                daily.bridge(self.days)
        elif isinstance(daily, Fetched):
            daily.fetch(self.days)
            selection = self.context.run.asset_selection
            makes_features = not selection or dg.AssetKey([self.region.name, "feature_grid"]) in selection
            if makes_features and PLANNED_TAG not in self.context.run.tags:
                self._lay_groundwork(daily)
        with self.degrading():
            days = daily.reached(self.days) if self.is_nightly else daily.expected(self.days)
            if daily is self.pipeline.weather and (lacking := set(self.days) - {*days, self.issue_day}):
                self.notices.append(f"There is no complete weather for {describe(lacking)}.")
            return daily.update(days, self.forced) if days else []
        return []

    def _lay_groundwork(self, source: "Fetched") -> None:
        """Bring the look-back up to date, which the UI's backfill dialog knows nothing of."""
        needed = sorted(set(source.groundwork(self.days)) - set(self.days))
        if missing := sorted(source.due(needed)):
            self.context.log.info(f"Publishing the look-back first: {describe(missing)}")
            source.fetch(missing)
            assert isinstance(self.context, dg.AssetExecutionContext)
            for day in source.update(source.expected(missing)):
                self.context.log_event(dg.AssetMaterialization(self.context.asset_key, partition=str(day)))

    @staticmethod
    def check_spec(key: dg.AssetKey) -> dg.AssetCheckSpec:
        return dg.AssetCheckSpec(
            _CHECK, asset=key, description="The run did not have to go on without something."
        )

    def check(self) -> dg.AssetCheckResult:
        return dg.AssetCheckResult(
            check_name=_CHECK,
            passed=not self.notices,
            severity=dg.AssetCheckSeverity.WARN,
            description=" ".join(self.notices) or None,
        )
