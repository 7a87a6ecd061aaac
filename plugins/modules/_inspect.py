DOCUMENTATION = """
module: _inspect
short_description: "Internal: inspect a server and boot its apps"
extends_documentation_fragment: stoker.laravel._internal
options:
  validate_only:
    description: No change is to follow.
    type: bool
"""
