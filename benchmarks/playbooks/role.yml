---
- name: The role inside a user's own play
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Provision the queues
      ansible.builtin.include_role:
        name: stoker.laravel.queue_workers
