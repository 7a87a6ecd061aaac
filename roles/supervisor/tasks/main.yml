---
- name: Install Supervisor, its drop-in and its service
  stoker.laravel._supervisor:
    inspected: "{{ _supervisor_inspected | default(false) }}"
  register: supervisor_result
