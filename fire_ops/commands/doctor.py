"""Check that a region can run."""

import click

from fire_ops.commands.operate import region_in_use
from fire_ops.errors import FireOpsError


@click.command()
def doctor() -> None:
    """Check files, keys, services and models, and say what to do next."""
    from fire_ops.upkeep.doctor import FAIL, Doctor

    examination, faults = Doctor(region_in_use()), []
    for subject, verdict, text in examination.examine():
        click.echo(f"{verdict:4} {subject}: {text}")
        faults += [subject] if verdict == FAIL else []
    if faults:
        raise FireOpsError(
            f"Mend {', '.join(dict.fromkeys(faults))} as said above, then run `fire-ops doctor` again."
        )
    click.echo(f"Next: {examination.next_step()}")
