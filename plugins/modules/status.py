DOCUMENTATION = """
module: status
short_description: Check the health of one host
description:
  - The first step of the C(queue_status) role, whose variables it reads. It changes nothing and never fails.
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
summary:
  description: The verdict in a few words.
  returned: always
  type: str
  sample: unhealthy (old-release)
"""
