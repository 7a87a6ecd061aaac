---
- name: Search the history of Laravel jobs
  hosts: "{{ 'all' if groups.all else 'localhost' }}" # an empty inventory must fail, not pass
  become: true
  gather_facts: false
  strategy: linear
  tasks:
    - name: Find the hosts that have apps
      ansible.builtin.import_tasks: tasks/require_apps.yml

    - name: Search the job history
      ansible.builtin.import_role:
        name: stoker.laravel.queue_jobs
        rolespec_validate: false # the role checks its variables itself
