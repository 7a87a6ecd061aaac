DOCUMENTATION = """
module: find_failed_jobs
short_description: Find the failed jobs that a run is about
description:
  - The first step of the C(queue_failed_jobs) role, whose variables it reads. It changes nothing.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Find the failed jobs that a run is about
  ansible.builtin.include_role:
    name: stoker.laravel.queue_failed_jobs
"""
