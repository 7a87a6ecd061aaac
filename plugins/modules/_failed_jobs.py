DOCUMENTATION = """
module: _failed_jobs
short_description: "Internal: list, retry, forget or prune failed jobs"
extends_documentation_fragment: stoker.laravel._internal
"""
