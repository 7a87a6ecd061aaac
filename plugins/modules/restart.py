DOCUMENTATION = """
module: restart
short_description: Move workers to the new release
description:
  - The work of the C(queue_restart) role, whose variables it reads.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Move workers to the new release
  ansible.builtin.include_role:
    name: stoker.laravel.queue_restart
"""
