DOCUMENTATION = """
module: server_logs
short_description: Read the end of the logs of programs
description:
  - Internal. The roles call it; its interface may change in any release.
author: The stoker.laravel maintainers
options:
  request:
    description: JSON in a private format.
    type: str
    required: true
"""

EXAMPLES = """
- name: Read the end of the logs of programs
  ansible.builtin.include_role:
    name: stoker.laravel.queue_control
"""

from ..module_utils.server.entry import serve
from ..module_utils.server.tails import tails

if __name__ == "__main__":
    serve(tails, read_only=True)
