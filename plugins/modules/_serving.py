DOCUMENTATION = """
module: _serving
short_description: "Internal: find what a drain leaves with no host"
extends_documentation_fragment: stoker.laravel._internal
options:
  other:
    description: The host to which the task is delegated. Without it, the drained host itself is asked.
    type: str
"""
