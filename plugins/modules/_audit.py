DOCUMENTATION = """
module: _audit
short_description: "Internal: check the workers that a server already has"
extends_documentation_fragment: stoker.laravel._internal
"""
