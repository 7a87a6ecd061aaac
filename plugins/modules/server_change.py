DOCUMENTATION = """
module: server_change
short_description: Start a change on a server, or follow one
extends_documentation_fragment: stoker.laravel.internal
"""

EXAMPLES = """
- name: Start a change on a server, or follow one
  ansible.builtin.include_role:
    name: stoker.laravel.queue_workers
"""

from typing import Any

from ..module_utils.server.detach import follow, start
from ..module_utils.server.entry import serve


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["change"]:
        start(request["run"], request["change"])
    return follow(request["run"], request["seconds"], request["wait"])


if __name__ == "__main__":
    serve(answer, read_only=False)
