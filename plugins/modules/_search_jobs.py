DOCUMENTATION = """
module: _search_jobs
short_description: "Internal: search a host's job history"
extends_documentation_fragment: stoker.laravel._internal
"""
