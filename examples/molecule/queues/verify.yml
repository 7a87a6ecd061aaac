---
- name: Check that the queues are healthy
  hosts: all
  gather_facts: false
  roles:
    - stoker.laravel.queue_status
