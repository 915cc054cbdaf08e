"""Check that a region can run."""

from pathlib import Path

import click

from fire_ops.commands.operate import region_in_use
from fire_ops.errors import FireOpsError


@click.command()
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the report. The default is doctor_report.txt in the home folder.",
)
def doctor(report_path: Path | None) -> None:
    """Check files, keys, services and models, say what to do next, and write a report without secrets."""
    from fire_ops import home
    from fire_ops.disk import replacing
    from fire_ops.upkeep.doctor import Doctor
    from fire_ops.upkeep.findings import FAIL, report

    examination, findings = Doctor(region := region_in_use()), []
    for finding in examination.examine():
        click.echo(str(finding))
        findings.append(finding)
    with replacing(report_path := report_path or home.folder() / "doctor_report.txt") as draft:
        draft.write_text(report(region, findings), encoding="utf-8")
    click.echo(f"A report without secrets, to send if you need help: {report_path}")
    if faults := dict.fromkeys(finding.subject for finding in findings if finding.verdict == FAIL):
        raise FireOpsError(f"Mend {', '.join(faults)} as said above, then run `fire-ops doctor` again.")
    click.echo(f"Next: {examination.next_step()}")
