---
- name: Prepare
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Deploy the apps
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, harness, prepare]
      changed_when: true
