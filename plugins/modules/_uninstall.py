DOCUMENTATION = """
module: _uninstall
short_description: "Internal: drain and remove apps"
extends_documentation_fragment: stoker.laravel._internal
"""
