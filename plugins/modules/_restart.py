DOCUMENTATION = """
module: _restart
short_description: "Internal: move workers to the new release"
extends_documentation_fragment: stoker.laravel._internal
"""
