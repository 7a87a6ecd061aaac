DOCUMENTATION = """
module: _jobs
short_description: "Internal: show the job history of all hosts"
extends_documentation_fragment: stoker.laravel._internal
"""
