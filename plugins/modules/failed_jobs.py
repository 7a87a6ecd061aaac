DOCUMENTATION = """
module: failed_jobs
short_description: List, retry, forget or prune failed jobs
description:
  - A step of the C(queue_failed_jobs) role. It acts once for each store that M(stoker.laravel.find_failed_jobs) found.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: List, retry, forget or prune failed jobs
  ansible.builtin.include_role:
    name: stoker.laravel.queue_failed_jobs
"""
