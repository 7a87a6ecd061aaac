---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the server
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, harness, create]
      changed_when: true
