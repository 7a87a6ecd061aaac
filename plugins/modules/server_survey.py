DOCUMENTATION = """
module: server_survey
short_description: Read the state of a server and boot its apps
extends_documentation_fragment: stoker.laravel.internal
"""

EXAMPLES = """
- name: Read the state of a server and boot its apps
  ansible.builtin.include_role:
    name: stoker.laravel.queue_workers
"""

from ..module_utils.server.entry import serve
from ..module_utils.server.survey import survey

if __name__ == "__main__":
    serve(survey, read_only=True)
