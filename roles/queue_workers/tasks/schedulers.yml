---
- name: Compare the hosts' schedulers
  stoker.laravel.check_schedulers:
  when: queue_workers_plan.schedulers | default([]) | length > 0 and ansible_play_hosts_all | length > 1
