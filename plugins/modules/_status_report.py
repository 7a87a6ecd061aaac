DOCUMENTATION = """
module: _status_report
short_description: "Internal: show the health of all hosts"
extends_documentation_fragment: stoker.laravel._internal
"""
