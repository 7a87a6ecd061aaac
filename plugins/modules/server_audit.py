DOCUMENTATION = """
module: server_audit
short_description: Find a server's Laravel workers and boot their apps
extends_documentation_fragment: stoker.laravel.internal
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
