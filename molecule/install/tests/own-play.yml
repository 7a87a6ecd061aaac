---
- name: A user's own play
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: stoker.laravel.supervisor
      tags: [base]
  tasks:
    - name: Provision each app by itself
      ansible.builtin.include_role:
        name: stoker.laravel.queue_workers
        apply:
          tags: [queues]
      vars:
        queue_workers_apps:
          - name: "{{ item }}"
            path: /srv/{{ item }}/current
            environment: {TOKEN: "{{ token }}"}
            workers: {processes: "{{ 1 }}"}
      loop: [shop, blog]
      tags: [queues]

    - name: Restart one app after its deploy
      ansible.builtin.import_role:
        name: stoker.laravel.queue_restart
      vars:
        queue_restart_apps: blog
      tags: [deploy]

    - name: Use the filter
      ansible.builtin.assert:
        that: numbers | stoker.laravel.validate_timeouts == numbers
      vars:
        numbers: [{timeout: "{{ 60 }}", retry_after: 90, stopwaitsecs: 120}]
      tags: [deploy]
