DOCUMENTATION = """
module: supervisor
short_description: Install Supervisor, its drop-in and its service
description:
  - The work of the C(supervisor) role.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Install Supervisor, its drop-in and its service
  ansible.builtin.include_role:
    name: stoker.laravel.supervisor
"""
