# The Dagster instance. Lumen copies this file into each home, so changes to a copy do not last.
# To change it for one home, put a dagster.yaml beside lumen.toml.

telemetry:
  enabled: false

# The welcome dialog would post to Dagster's servers.
nux:
  enabled: false

concurrency:
  runs:
    max_concurrent_runs: 1

# Fails a run whose process never starts. Such a run would hold the only slot for ever.
run_monitoring:
  enabled: true

code_servers:
  local_startup_timeout: 600

retention:
  schedule:
    purge_after_days:
      skipped: 7
      success: 90
      failure: 90
      started: 90
  sensor:
    purge_after_days: 7
