"""How the risk maps and outlooks did."""

from datetime import date
from pathlib import Path
from typing import Any

import click

from fire_ops.commands.operate import Day, region_in_use
from fire_ops.errors import FireOpsError

SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
PERCENT_COLUMNS = ("in_I", "in_I_II", "in_I_III", "span_day_share", "km_day_share", "caught_share")
AUC_COLUMNS = ("auc", "auc_low", "auc_high")


@click.command()
@click.argument("first", metavar="FROM", type=Day())
@click.argument("last", metavar="TO", type=Day())
@click.option("--danger-class", "line_danger_class", help="The wind rule's danger class, I to V.")
@click.option("--moderate-wind-ms", type=float, help="The wind rule's peak wind for Moderate.")
@click.option("--high-wind-ms", type=float, help="The wind rule's peak wind for High.")
@click.option(
    "--high-wind-percentile", type=float, help="A local percentile of wind that also counts as high."
)
@click.option("--min-chance", type=SHARE, help="Also score the spans with at least this chance of a fire.")
@click.option("--top-share", type=SHARE, default=0.05, show_default=True, help="Of all span-days.")
@click.option("--km-per-day", type=float, help="Score the patrol list with this budget.")
@click.option("--network-share", type=float, help="Or with this share of the network each day.")
@click.option("--threshold", type=float, help="Or with all spans from this score.")
@click.option("--discount-crowding", is_flag=True, help="Let lines on the same ground share its chance.")
@click.option("--distance-m", type=click.FloatRange(1), help="How near a line a fire counts.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write the last table to this CSV file too.",
)
@click.option(
    "--line-fires-out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write the table of the fires that lines started to this CSV file too.",
)
def verify(
    first: date,
    last: date,
    min_chance: float | None,
    top_share: float,
    km_per_day: float | None,
    network_share: float | None,
    threshold: float | None,
    discount_crowding: bool,
    distance_m: float | None,
    out: Path | None,
    line_fires_out: Path | None,
    **limits: Any,
) -> None:
    """Score the days FROM to TO against the fires that followed, by lead day.

    Thresholds, the patrols' budget and the distance default to those of the region file. Nothing is published.
    """
    from pydantic import ValidationError

    from fire_ops.config.duty import Thresholds
    from fire_ops.config.patrols import PatrolSettings
    from fire_ops.products import plan
    from fire_ops.products.catalog import Pipeline
    from fire_ops.reports.outputs import require_free
    from fire_ops.reports.verification import Choices, Verification

    region = region_in_use()
    require_free(filter(None, (out, line_fires_out)), region)
    if line_fires_out and not (region.lines and region.line_fires):
        raise FireOpsError("--line-fires-out needs [lines] and [line_fires] in the region file.")
    chosen = {name: value for name, value in limits.items() if value is not None}
    budget = {"km_per_day": km_per_day, "network_share": network_share, "threshold": threshold}
    patrols = region.patrols.model_copy(update={"discount_crowding": True} if discount_crowding else {})
    try:
        if any(value is not None for value in budget.values()):
            patrols = PatrolSettings.model_validate(patrols.model_dump() | budget)
        thresholds = Thresholds(**region.thresholds.model_dump() | chosen)
    except ValidationError as error:
        problem = error.errors()[0]
        raise FireOpsError(
            f"Correct the options: {' '.join([*map(str, problem['loc']), problem['msg']])}."
        ) from None
    verification = Verification(Pipeline(region), plan.days_of(region, first, last))

    click.echo(f"{region.display_name}, {first} to {last}. Counted: {region.label_name}.")
    if trained := verification.days_in_training:
        click.echo(f"The model was trained on {trained} of these days, so it looks better than it is.")
    if stale := verification.stale_days:
        click.echo(
            f"{len(stale)} of these days were made with other models or settings than today's, and are scored as they "
            f"were published. To score today's, or to find a threshold for patrols, run "
            f"`fire-ops backfill {stale[0]} {stale[-1]}` first."
        )
    _show("Fires in the whole region, by danger class", table := verification.danger())
    if region.lines:
        distance_m = distance_m or region.alerts.fire_distance_m
        choices = Choices(thresholds, distance_m, top_share, min_chance, patrols)
        if trained := verification.days_in_line_training:
            click.echo(
                f"\nThe learned risk was trained on {trained} of these days, so it looks better than it is."
            )
        if region.line_fires:
            _show("Fires that lines started", started := verification.line_fires(choices))
            _write(started, region.display_name, line_fires_out)
        scores = verification.lines(choices)
        _show(f"New fires within {distance_m:g} m of a line", table := scores.table)
        if scores.threshold:
            click.echo(
                f"\nTo patrol {scores.budget.km:,.0f} km on an average day, with more on bad days and less on calm "
                f"ones, set [patrols] threshold = {scores.threshold:.3g}. Score it on later days than these."
            )
    _write(table, region.display_name, out)


def _write(table: Any, region_name: str, out: Path | None) -> None:
    if out:
        with click.open_file(out, "w", "utf-8", lazy=True) as file:
            table.assign(region=region_name).to_csv(file, index=False, lineterminator="\n")


def _show(title: str, table: Any) -> None:
    percents = dict.fromkeys(PERCENT_COLUMNS, "{:.1%}".format) | dict.fromkeys(AUC_COLUMNS, "{:.3f}".format)
    text = table.to_string(index=False, formatters=percents, float_format="{:.1f}".format, na_rep="-")
    click.echo(f"\n{title}\n{text if len(table) else 'None is on record for these days.'}")
