DOCUMENTATION = """
module: _status
short_description: "Internal: check the health of one host"
extends_documentation_fragment: stoker.laravel._internal
"""
