---
- name: Find what a drain takes out of service
  stoker.laravel._serving:
  register: queue_control_serving
  when: queue_control_action == 'drain'

- name: Find other hosts that serve it
  stoker.laravel._serving:
    other: "{{ queue_control_other }}"
  delegate_to: "{{ queue_control_other }}"
  loop: "{{ queue_control_serving.others | default([]) }}"
  loop_control:
    loop_var: queue_control_other

- name: Start, stop, restart or show logs
  stoker.laravel._control:
  register: queue_control_result
