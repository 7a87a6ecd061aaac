DOCUMENTATION = """
module: server_logs
short_description: Read the end of the logs of programs
extends_documentation_fragment: stoker.laravel.internal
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
