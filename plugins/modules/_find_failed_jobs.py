DOCUMENTATION = """
module: _find_failed_jobs
short_description: "Internal: find failed jobs"
extends_documentation_fragment: stoker.laravel._internal
"""
