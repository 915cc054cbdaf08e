# The production instance. settings.sh sets its variables.
run_storage:
  module: fire_ops.orchestration.postgres
  class: RunStorage
  config: &database
    postgres_url:
      env: DAGSTER_DATABASE_URL

schedule_storage:
  module: fire_ops.orchestration.postgres
  class: ScheduleStorage
  config: *database

event_log_storage:
  module: fire_ops.orchestration.postgres
  class: EventLogStorage
  config: *database

run_launcher:
  module: fire_ops.orchestration.workers
  class: CeleryRunLauncher
  config:
    broker:
      env: CELERY_BROKER_URL
    backend:
      env: CELERY_RESULT_BACKEND

concurrency:
  runs:
    # Two workers with two places each. With more workers, raise this and both threes.
    max_concurrent_runs: 4
    # Backfills and training leave one place free for a night.
    tag_concurrency_limits:
      - key: fire_ops/background
        limit: 3
      - key: dagster/backfill # also those from the asset graph's page
        limit: 3
      - key: dagster-celery/queue
        value: training
        limit: 1
  # For backfills that download from Copernicus, which queues an account's requests anyway. Nights take no place.
  pools:
    default_limit: 4

run_monitoring:
  enabled: true
  poll_interval_seconds: 15
  start_timeout_seconds: 600
  free_slots_after_run_end_seconds: 60

# Failed steps count too, since a restart of PostgreSQL can fail one. A step that knows its cause forbids the retry.
run_retries:
  enabled: true
  max_retries: 3
  retry_on_asset_or_op_failure: true

retention:
  sensor:
    purge_after_days:
      skipped: 7

telemetry:
  enabled: false

nux:
  enabled: false
