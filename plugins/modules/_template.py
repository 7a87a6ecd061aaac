DOCUMENTATION = """
module: _template
short_description: "Internal: render the programs' files"
extends_documentation_fragment: stoker.laravel._internal
"""
