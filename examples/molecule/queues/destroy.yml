---
- name: Remove the server
  hosts: all
  gather_facts: false
  tasks:
    - name: Remove the container
      ansible.builtin.command: docker rm --force {{ ansible_host }}
      delegate_to: localhost
      changed_when: true
