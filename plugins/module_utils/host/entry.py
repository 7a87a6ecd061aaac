"""Where a request arrives. The _server module runs this file's text, so it imports nothing of the collection."""

import base64
import contextlib
import importlib
import io
import json
import os
import sys
import zipfile
from pathlib import Path


def answer(text: str) -> dict[str, str]:
    request = json.loads(text)
    code = request["code"]
    sys.dont_write_bytecode = True  # only a change writes to the server
    sys.path.insert(0, _importable(base64.b64decode(code["archive"]), code["folder"]))
    module, function = request["function"].split(":")
    errors = importlib.import_module(f"{code['package']}.model.errors")
    try:
        result = getattr(importlib.import_module(f"{code['package']}.{module}"), function)(*request["arguments"])
    except errors.StokerError as error:
        return {"msg": str(error)}
    return {"answer": json.dumps(result)}


def _importable(archive: bytes, folder: str) -> str:
    """Where to import the request's code from. If the same is installed for the watchdog, that is compiled already."""
    with contextlib.suppress(OSError), zipfile.ZipFile(io.BytesIO(archive)) as packed:
        names = [name for name in packed.namelist() if not name.endswith("/")]
        if all(_is_installed(Path(folder, name), packed.read(name)) for name in names):
            return folder
    descriptor = os.memfd_create("queue-workers")
    os.write(descriptor, archive)
    return f"/proc/self/fd/{descriptor}"


def _is_installed(path: Path, source: bytes) -> bool:
    found = path.lstat()
    return found.st_uid == 0 and not found.st_mode & 0o022 and path.read_bytes() == source


if __name__ == "__main__":
    print(json.dumps(answer(sys.stdin.read())))
