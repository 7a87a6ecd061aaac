---
- name: The least that a run over SSH can cost
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Ping
      ansible.builtin.ping:
