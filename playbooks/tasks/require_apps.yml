---
- name: Stop if no host has apps
  stoker.laravel._fail:
    msg: >-
      No host has queue_workers_apps. Name an inventory with -i, and set it there or in group_vars, for example:
      queue_workers_apps: [{name: shop, path: /srv/shop/current}]
  when: >-
    groups.all | length == 0 or (
      inventory_hostname == ansible_play_hosts_all | first
      and query('ansible.builtin.varnames', apps_variable) | length == 0
      and ansible_play_hosts_all | map('extract', hostvars) | map('list') | flatten | select('match', apps_variable) | list == []
    )
  vars:
    apps_variable: ^queue_(workers|restart|status|control|jobs|failed_jobs|uninstall)_apps$
  any_errors_fatal: true
  tags: [always]
