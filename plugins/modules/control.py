DOCUMENTATION = """
module: control
short_description: Start, stop or restart programs, or show their logs
description:
  - The work of the C(queue_control) role, whose variables it reads.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Start, stop or restart programs, or show their logs
  ansible.builtin.include_role:
    name: stoker.laravel.queue_control
"""
