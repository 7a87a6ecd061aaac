---
- name: Inspect the server, validate and plan
  stoker.laravel.plan:
  register: queue_workers_plan

- name: Check that each app has one scheduler
  ansible.builtin.import_tasks: schedulers.yml

- name: Write what changed, drain the old workers and prove the new
  stoker.laravel.apply:
    plan: "{{ queue_workers_plan.file }}"
  when: queue_workers_plan.file is defined
