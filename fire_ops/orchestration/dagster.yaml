telemetry:
  enabled: false

nux:
  enabled: false

# SQLite locks up under many writers, and each run may take 2 GB.
concurrency:
  runs:
    max_concurrent_runs: 2
    # Backfills leave one place free, so that a night never waits for them.
    tag_concurrency_limits:
      - key: dagster/backfill
        limit: 1
  # For each Copernicus store: a backfill and a night.
  pools:
    default_limit: 2

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60

# For runs that crashed, as in a reboot. A mistake would only fail again.
run_retries:
  enabled: true
  max_retries: 3
  retry_on_asset_or_op_failure: false
