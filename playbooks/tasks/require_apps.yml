---
- name: Stop if no host has apps
  ansible.builtin.fail:
    msg: >-
      No host has queue_workers_apps. Set it in the inventory or in group_vars, for example:
      queue_workers_apps: [{name: shop, path: /srv/shop/current}]
  when:
    - query('ansible.builtin.varnames', '^queue_[a-z]+_apps$') | length == 0
    - inventory_hostname == ansible_play_hosts_all | first
    - ansible_play_hosts_all | map('extract', hostvars) | map('list') | flatten | select('match', '^queue_[a-z]+_apps$') | list == []
  any_errors_fatal: true
