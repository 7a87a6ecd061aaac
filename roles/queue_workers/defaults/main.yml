---
# meta/argument_specs.yml describes each variable. One that is commented out has no default.
# queue_workers_apps:
queue_workers_margin: 5
queue_workers_strict: false
queue_workers_inspect: true
queue_workers_inspect_timeout: 20
queue_workers_exclusive: false
queue_workers_only: []
# queue_workers_release:
# queue_workers_memory_reserve:
# queue_workers_metrics_dir:
# queue_workers_alert_url:
# queue_workers_heartbeat_url:
queue_workers_alert_format: auto
queue_workers_alert_test: false
# queue_workers_proxy:
