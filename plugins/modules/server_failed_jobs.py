DOCUMENTATION = """
module: server_failed_jobs
short_description: Read or change the failed jobs of apps
extends_documentation_fragment: stoker.laravel.internal
"""

EXAMPLES = """
- name: Read or change the failed jobs of apps
  ansible.builtin.include_role:
    name: stoker.laravel.queue_failed_jobs
"""

from ..module_utils.server.entry import serve
from ..module_utils.server.failed_jobs import ask_apps

if __name__ == "__main__":
    serve(ask_apps, read_only=True)  # under --check it is only asked to count
