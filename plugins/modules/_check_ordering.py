DOCUMENTATION = """
module: _check_ordering
short_description: "Internal: refuse if the filter has found an error"
extends_documentation_fragment: stoker.laravel._internal
options:
  findings:
    description: What the validate_timeouts filter found.
    type: list
    elements: dict
"""
