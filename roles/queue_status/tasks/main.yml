---
- name: Check each host
  stoker.laravel._status:
  register: queue_status_result
  when: query('ansible.builtin.varnames', '^queue_(workers|status)_apps$') | length > 0

- name: Show the fleet  # noqa: run-once[task]
  stoker.laravel._status_report:
  run_once: true

- name: Fail if a host is not healthy
  stoker.laravel._fail:
    msg: "{{ queue_status_result.summary }}"
  when: queue_status_result is not skipped and not queue_status_result.passes
