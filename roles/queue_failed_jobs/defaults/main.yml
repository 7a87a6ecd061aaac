---
# meta/argument_specs.yml describes each variable. One that is commented out has no default.
queue_failed_jobs_action: list
# queue_failed_jobs_apps:
queue_failed_jobs_ids: []
# queue_failed_jobs_class:
# queue_failed_jobs_queue:
# queue_failed_jobs_since:
# queue_failed_jobs_hours:
# queue_failed_jobs_confirm:
queue_failed_jobs_limit: 20
queue_failed_jobs_timeout: 300
