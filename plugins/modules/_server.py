DOCUMENTATION = """
module: _server
short_description: "Internal: read or change a server"
extends_documentation_fragment: [stoker.laravel._internal]
options:
  request:
    description: JSON in a private format.
    type: str
    required: true
"""

from ..module_utils.host.entry import serve

if __name__ == "__main__":
    serve()
