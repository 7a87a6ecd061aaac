---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the server
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, harness, destroy]
      changed_when: true
