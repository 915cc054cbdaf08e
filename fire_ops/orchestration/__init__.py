"""The only importer of Dagster: assets, checks, jobs and the schedule."""
