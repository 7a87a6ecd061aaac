---
- name: The playbook that one would write by hand, which checks and verifies nothing
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Install Supervisor
      ansible.builtin.apt:
        name: supervisor

    - name: Start Supervisor
      ansible.builtin.service:
        name: supervisor
        state: started
        enabled: true

    - name: Write each program
      ansible.builtin.copy:
        dest: /etc/supervisor/conf.d/{{ item.0.name }}-{{ item.1.name }}.conf
        mode: "0644"
        content: |
          [program:{{ item.0.name }}-{{ item.1.name }}]
          process_name=%(program_name)s_%(process_num)02d
          command=php {{ item.0.path }}/artisan queue:work --queue={{ item.1.queue }} --timeout={{ item.1.timeout }}
          user={{ item.0.name }}
          numprocs={{ item.1.processes }}
          autorestart=true
          stopasgroup=true
          killasgroup=true
          stopwaitsecs=120
          redirect_stderr=true
          stdout_logfile={{ item.0.path }}/storage/logs/{{ item.1.name }}.log
      loop: "{{ queue_workers_apps | subelements('workers') }}"
      notify: Update Supervisor

  handlers:
    - name: Update Supervisor
      ansible.builtin.command: supervisorctl update # noqa: command-instead-of-module
      changed_when: true
