DOCUMENTATION = """
module: status
short_description: Check the health of one host
description:
  - The first step of the C(queue_status) role, whose variables it reads. It returns what is wrong, and does not fail.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Check the health of one host
  ansible.builtin.include_role:
    name: stoker.laravel.queue_status
"""

RETURN = """
health:
  description: The host's entry in the JSON report.
  returned: always
  type: dict
passes:
  description: Whether the role lets the host pass.
  returned: always
  type: bool
summary:
  description: The verdict in a few words.
  returned: always
  type: str
  sample: unhealthy (old-release)
"""
