---
# meta/argument_specs.yml describes each variable. One that is commented out has no default.
# queue_jobs_apps:
# queue_jobs_class:
# queue_jobs_queue:
queue_jobs_outcome: []
# queue_jobs_since:
# queue_jobs_uuid:
queue_jobs_limit: 20
