DOCUMENTATION = """
module: _test_alert
short_description: "Internal: send a test message to the alert URL"
extends_documentation_fragment: stoker.laravel._internal
"""
