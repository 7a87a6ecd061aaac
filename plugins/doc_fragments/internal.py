"""The page of a module that only the collection's own actions call."""


class ModuleDocFragment:
    DOCUMENTATION = """
description:
  - Internal. The roles call it; its interface may change in any release.
author: The stoker.laravel maintainers
options:
  request:
    description: JSON in a private format.
    type: str
    required: true
"""
