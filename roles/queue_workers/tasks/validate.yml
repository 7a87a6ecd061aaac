---
- name: Inspect the server and validate
  stoker.laravel.plan:
    validate_only: true
  register: queue_workers_plan

- name: Check that each app has one scheduler
  ansible.builtin.import_tasks: schedulers.yml
