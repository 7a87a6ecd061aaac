---
- name: Check, and change nothing
  # Whichever step is asked for with --tags, these run before it.
  tags: ["{{ ansible_run_tags | select('match', 'queue_workers_(inspect|ordering|rules|supervisor|programs|rollout)$') | list }}"]
  block:
    - name: Inspect the server and boot its apps
      stoker.laravel._inspect:
      register: queue_workers_inspection
      tags: [queue_workers_inspect]

    - name: Validate the timeout ordering with the filter
      ansible.builtin.import_tasks: ordering.yml

    - name: Check the other rules
      stoker.laravel._check_rules:
      register: queue_workers_result
      tags: [queue_workers_rules]

- name: Install Supervisor
  ansible.builtin.import_role:
    name: stoker.laravel.supervisor
    rolespec_validate: false # it takes no variables of a user's
  vars:
    _supervisor_inspected: true
  tags: [queue_workers_supervisor]

- name: Template the programs from program.conf.j2
  stoker.laravel._template:
  tags: [queue_workers_programs, "{{ ansible_run_tags | select('eq', 'queue_workers_rollout') | list }}"]

# One task, as a file that is written must be rolled out, or else taken back.
- name: Write the programs, roll them out and verify them
  stoker.laravel._roll_out:
  register: queue_workers_result
  tags: [queue_workers_programs, queue_workers_rollout]

- name: Send a test message
  stoker.laravel._test_alert:
  when: queue_workers_alert_test | default(false, true) | bool
  tags: [queue_workers_alert_test]
