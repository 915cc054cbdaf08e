"""Check that a region can run."""

import click

from fire_ops.commands.operate import region_in_use
from fire_ops.errors import FireOpsError


@click.command()
def doctor() -> None:
    """Check files, keys, services and models, and say what to do next."""
    from fire_ops.products.doctor import Doctor

    examination, faults = Doctor(region_in_use()), []
    for subject, healthy, text in examination.examine():
        click.echo(f"{'ok  ' if healthy else 'FAIL'} {subject}: {text}")
        faults += [] if healthy else [subject]
    if faults:
        raise FireOpsError(
            f"Mend {', '.join(dict.fromkeys(faults))} as said above, then run `fire-ops doctor` again."
        )
    click.echo(f"Next: {examination.next_step()}")
