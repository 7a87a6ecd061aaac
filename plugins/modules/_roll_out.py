DOCUMENTATION = """
module: _roll_out
short_description: "Internal: write the files, replace the workers and verify them"
extends_documentation_fragment: stoker.laravel._internal
"""
