DOCUMENTATION = """
module: _check_rules
short_description: "Internal: check every rule but the ordering"
extends_documentation_fragment: stoker.laravel._internal
"""
