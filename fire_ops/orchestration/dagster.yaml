telemetry:
  enabled: false

nux:
  enabled: false

# SQLite locks up under many writers, and each run may take 2 GB.
concurrency:
  runs:
    max_concurrent_runs: 2
    # Backfills and training leave one place free for a night.
    tag_concurrency_limits:
      - key: fire_ops/background
        limit: 1
      - key: dagster/backfill # also those from the asset graph's page
        limit: 1
  # For backfills that download from Copernicus. Nights take no place.
  pools:
    default_limit: 2

# A queued run would wait up to five seconds.
run_queue:
  dequeue_interval_seconds: 1

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60

# For runs that crashed, as in a reboot. A mistake would only fail again.
run_retries:
  enabled: true
  max_retries: 3
  retry_on_asset_or_op_failure: false
