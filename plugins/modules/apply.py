DOCUMENTATION = """
module: apply
short_description: Carry out a plan
description:
  - The last step of the C(queue_workers) role. It writes what changed, drains the old workers and proves the new.
author: The stoker.laravel maintainers
options:
  plan:
    description: The file that M(stoker.laravel.plan) returned.
    type: str
    required: true
"""

EXAMPLES = """
- name: Carry out a plan
  ansible.builtin.include_role:
    name: stoker.laravel.queue_workers
"""
