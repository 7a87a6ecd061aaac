---
- name: Provision the queues
  hosts: all
  gather_facts: false
  roles:
    - stoker.laravel.queue_workers
