DOCUMENTATION = """
module: audit
short_description: Judge the Laravel workers that a server already has
description:
  - The work of the C(queue_audit) role, whose variables it reads. It changes nothing on the server.
author: The stoker.laravel maintainers
"""

EXAMPLES = """
- name: Judge the Laravel workers that a server already has
  ansible.builtin.include_role:
    name: stoker.laravel.queue_audit
"""

RETURN = """
report:
  description: The verdicts and the YAML to adopt with, as a list of lines; as one text where Ansible prints YAML.
  returned: always
  type: raw
"""
