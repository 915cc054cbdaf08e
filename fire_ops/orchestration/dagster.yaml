telemetry:
  enabled: false

nux:
  enabled: false

# SQLite locks up under many writers, and each run may take 2 GB.
concurrency:
  runs:
    max_concurrent_runs: 2
  pools:
    default_limit: 1

run_monitoring:
  enabled: true
  free_slots_after_run_end_seconds: 60
