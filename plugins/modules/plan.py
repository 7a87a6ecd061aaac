DOCUMENTATION = """
module: plan
short_description: Inspect a server, validate its apps and plan a change
description:
  - The first step of the C(queue_workers) role, whose variables it reads. It changes nothing, and fails on an error.
author: The stoker.laravel maintainers
options:
  validate_only:
    description: Print the chain of each program, and make no plan.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Inspect a server, validate its apps and plan a change
  ansible.builtin.include_role:
    name: stoker.laravel.queue_workers
"""

RETURN = """
report:
  description: The findings, as a list of lines; as one text where Ansible prints results as YAML.
  returned: when there is something to say
  type: raw
file:
  description: The plan for M(stoker.laravel.apply), on the controller. It lasts for this run.
  returned: when the server has to change
  type: str
"""
