DOCUMENTATION = """
module: server_survey
short_description: Read the state of a server and boot its apps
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
- name: Read the state of a server and boot its apps
  ansible.builtin.include_role:
    name: stoker.laravel.queue_workers
"""

from ..module_utils.server.entry import serve
from ..module_utils.server.survey import survey

if __name__ == "__main__":
    serve(survey, read_only=True)
