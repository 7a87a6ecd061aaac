DOCUMENTATION = """
module: server_audit
short_description: Find a server's Laravel workers and boot their apps
description:
  - Internal. The C(queue_audit) role calls it; its interface may change in any release.
author: The stoker.laravel maintainers
options:
  request:
    description: JSON in a private format.
    type: str
    required: true
"""

EXAMPLES = """
- name: Find a server's Laravel workers and boot their apps
  ansible.builtin.include_role:
    name: stoker.laravel.queue_audit
"""

from ..module_utils.server.discovery import discover
from ..module_utils.server.entry import serve

if __name__ == "__main__":
    serve(discover, read_only=True)
