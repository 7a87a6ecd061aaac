DOCUMENTATION = """
module: check_schedulers
short_description: Find apps whose scheduler runs on several hosts
description:
  - A step of the C(queue_workers) role. It compares what M(stoker.laravel.plan) registered on each host.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Find apps whose scheduler runs on several hosts
  ansible.builtin.include_role:
    name: stoker.laravel.queue_workers
"""
