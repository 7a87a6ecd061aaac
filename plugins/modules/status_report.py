DOCUMENTATION = """
module: status_report
short_description: Show the health of all hosts
description:
  - A step of the C(queue_status) role. It prints what M(stoker.laravel.status) registered, and writes it as JSON.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Show the health of all hosts
  ansible.builtin.include_role:
    name: stoker.laravel.queue_status
"""
