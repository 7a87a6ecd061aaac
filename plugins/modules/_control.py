DOCUMENTATION = """
module: _control
short_description: "Internal: start, stop or restart programs, or show their logs"
extends_documentation_fragment: stoker.laravel._internal
"""
