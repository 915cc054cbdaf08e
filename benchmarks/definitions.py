"""Loading Spain's definitions as a code server does, against `import dagster` alone."""

import tempfile
from pathlib import Path

import spain
from race import Race, python, seconds

ROUNDS = 9
LOAD = """
from fire_ops.orchestration.definitions import definitions
repository = definitions().get_repository_def()
repository.load_all_definitions()
assert repository.has_job("spain_backfill")
"""


def race() -> Race:
    spain.require_data()
    with tempfile.TemporaryDirectory() as home:
        spain.use(Path(home))
        return Race.median(
            (seconds(lambda: python("-c", "import dagster")), seconds(lambda: python("-c", LOAD)))
            for _ in range(ROUNDS)
        )
