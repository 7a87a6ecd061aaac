---
- name: The filter alone
  hosts: all
  gather_facts: false
  tasks:
    - name: Check the numbers
      ansible.builtin.debug:
        msg: "{{ workers | stoker.laravel.validate_timeouts | length }}"
