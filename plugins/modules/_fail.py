DOCUMENTATION = """
module: _fail
short_description: "Internal: fail, and quote no task"
extends_documentation_fragment: stoker.laravel._internal
options:
  msg:
    description: Why the run fails.
    type: str
"""
