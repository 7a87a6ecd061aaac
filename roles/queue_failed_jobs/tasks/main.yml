---
- name: Find the failed jobs
  stoker.laravel.find_failed_jobs:
  register: queue_failed_jobs_result

# Hosts take turns, so that two which reach one store by different addresses cannot both retry a job.
- name: List, retry or delete them, once for each store
  stoker.laravel.failed_jobs:
  throttle: 1
  when: queue_failed_jobs_result.found | length > 0
