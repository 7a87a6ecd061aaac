---
- name: Validate the timeout ordering with the filter
  stoker.laravel._check_ordering:
    findings: >-
      {{ queue_workers_inspection.timeouts | default([])
         | stoker.laravel.validate_timeouts(margin=queue_workers_inspection.margin | default(none), findings=true) }}
  register: queue_workers_result
  tags: [queue_workers_ordering]
