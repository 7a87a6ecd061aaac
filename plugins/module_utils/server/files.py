"""The collection's files on a server."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from .. import layout
from ..model import File, FoundFile, Manifest, StokerError
from .accounts import user_name

PLACES = (
    f"{layout.PROGRAMS}/*.conf",
    f"{layout.CRON}/queue-workers*",
    f"{layout.SCRIPTS}/*.sh",
    f"{layout.MANIFESTS}/*.json",
    f"{layout.LIB}/**",
    layout.DROP_IN,
)


def read(path: str) -> File | None:
    if not os.path.isfile(path):
        return None
    info, text = os.stat(path), Path(path).read_bytes().decode(errors="surrogateescape")
    return {"path": path, "text": text, "mode": info.st_mode & 0o7777, "owner": user_name(info.st_uid)}


def write(file: File) -> None:
    """Replace a file in one step. The new text is never seen half written, or with a wider mode."""
    folder = os.path.dirname(file["path"])
    os.makedirs(folder, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".", suffix="~", delete=False) as draft:
        draft.write(file["text"].encode(errors="surrogateescape"))
        draft.flush()
        os.fsync(draft.fileno())
    shutil.chown(draft.name, int(file["owner"]) if file["owner"].isdigit() else file["owner"])
    os.chmod(draft.name, file["mode"])
    os.replace(draft.name, file["path"])


def put(wanted: dict[str, File | None]) -> list[str]:
    """Make each path hold its file, or nothing, and name those that changed."""
    changed = [path for path, file in wanted.items() if read(path) != file]
    for path in changed:
        file = wanted[path]
        if file:
            write(file)
        else:
            os.unlink(path)
            if path.startswith(f"{layout.LIB}/"):
                with contextlib.suppress(OSError):  # not empty
                    os.removedirs(os.path.dirname(path))
    return changed


def everything() -> list[File]:
    """The files in the places where the collection writes, whoever wrote them."""
    paths = sorted(path for place in PLACES for path in glob.glob(place, recursive=True) if "__pycache__" not in path)
    return [file for file in map(read, paths) if file]


def by_app() -> dict[str | None, dict[str, File]]:
    owned: dict[str | None, dict[str, File]] = {}
    for file in everything():
        owned.setdefault(layout.ownership(file["path"], file["text"])[1], {})[file["path"]] = file
    return owned


def described(file: File) -> FoundFile:
    ours, app = layout.ownership(file["path"], file["text"])
    text = layout.shown(file["path"], file["text"]).encode(errors="replace").decode() if ours else ""
    digest = layout.digest(file["text"]) if ours else ""
    return {"ours": ours, "app": app, "digest": digest, "mode": file["mode"], "owner": file["owner"], "text": text}


def manifest(app: str) -> Manifest | None:
    file = read(layout.manifest_file(app))
    if not file:
        return None
    found: Manifest = json.loads(file["text"])
    if found["format"] > layout.FORMAT:
        raise StokerError(f"The app '{app}' was provisioned by a newer stoker.laravel. Upgrade the collection.")
    return found


@contextlib.contextmanager
def locked(name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold a lock that ends with this process, however that ends."""
    os.makedirs(layout.RUN, mode=0o700, exist_ok=True)
    with open(f"{layout.RUN}/{name}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
