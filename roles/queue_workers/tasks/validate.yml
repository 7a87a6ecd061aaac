---
- name: Check, and change nothing
  tags: ["{{ ansible_run_tags | select('match', 'queue_workers_(inspect|ordering|rules)$') | list }}"]
  block:
    - name: Inspect the server and boot its apps
      stoker.laravel._inspect:
        validate_only: true
      register: queue_workers_inspection
      tags: [queue_workers_inspect]

    - name: Validate the timeout ordering with the filter
      ansible.builtin.import_tasks: ordering.yml

    - name: Check the other rules
      stoker.laravel._check_rules:
      register: queue_workers_result
      tags: [queue_workers_rules]
