DOCUMENTATION = """
module: _supervisor
short_description: "Internal: install Supervisor"
extends_documentation_fragment: stoker.laravel._internal
options:
  inspected:
    description: The queue_workers role has inspected and checked the server.
    type: bool
"""
