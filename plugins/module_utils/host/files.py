"""The collection's files on a server."""

from __future__ import annotations

import contextlib
import fcntl
import glob
import os
import pwd
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..model import paths
from ..model.file import File, FoundFile
from ..model.manifest import Manifest, sound_manifest
from ..model.ownership import digest, ownership, shown
from .accounts import user_name

PLACES = (
    f"{paths.PROGRAMS}/*.conf",
    f"{paths.CRON}/queue-workers*",
    f"{paths.SCRIPTS}/*.sh",
    paths.commands_file("*"),
    paths.php_ini_file("*"),
    f"{paths.MANIFESTS}/*.json",
    f"{paths.LIB}/**",
    paths.unit_file("queue-workers-*"),
    paths.DROP_IN,
    paths.COMMAND,
    paths.COMPLETION,
)
FLUSHES_AT_ONCE = 16


def read(path: str) -> File | None:
    if not os.path.isfile(path):
        return None
    info, text = os.stat(path), Path(path).read_bytes().decode(errors="surrogateescape")
    return {"path": path, "text": text, "mode": info.st_mode & 0o7777, "owner": user_name(info.st_uid)}


def _draft(file: File) -> str:
    """The file under a passing name beside its place. It is never seen half written, or with a wider mode."""
    folder = os.path.dirname(file["path"])
    os.makedirs(folder, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".", suffix="~")
    try:
        with open(descriptor, "wb") as draft:
            draft.write(file["text"].encode(errors="surrogateescape"))
            # Not by its name, which the folder's owner could point elsewhere.
            owner = file["owner"]
            os.fchown(descriptor, int(owner) if owner.isdigit() else pwd.getpwnam(owner).pw_uid, -1)
            os.fchmod(descriptor, file["mode"])
    except OSError as error:
        os.unlink(name)
        raise OSError(error.errno, error.strerror, file["path"]) from None
    return name


def _flush(path: str) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())


def _flush_all(drafts: list[str]) -> None:
    """The file system commits several together. The watchdog writes one at a time, and is smaller with no pool."""
    if drafts[1:]:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(FLUSHES_AT_ONCE) as pool:
            list(pool.map(_flush, drafts))
    elif drafts:
        _flush(drafts[0])


def write(file: File) -> None:
    put({file["path"]: file})


def put(wanted: Mapping[str, File | None]) -> list[str]:
    """Make each path hold its file, or nothing, and name those that changed.

    All are on disk before the first replaces anything, so a disk that fills changes nothing.
    """
    changed = [path for path, file in wanted.items() if read(path) != file]
    drafts: dict[str, str] = {}
    try:
        for file in filter(None, (wanted[path] for path in changed)):
            drafts[file["path"]] = _draft(file)
        _flush_all(list(drafts.values()))
        for path in changed:
            if path in drafts:
                os.replace(drafts.pop(path), path)
            else:
                _remove(path)
    finally:
        for draft in drafts.values():
            os.unlink(draft)
    return changed


def _remove(path: str) -> None:
    os.unlink(path)
    folder = os.path.dirname(path)
    with contextlib.suppress(OSError):  # not empty
        while Path(folder).is_relative_to(paths.LIB) or Path(folder).is_relative_to(paths.SCRIPTS):
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def everything() -> list[File]:
    """The files where the collection writes, whoever wrote them."""
    found = sorted(path for place in PLACES for path in glob.glob(place, recursive=True) if "__pycache__" not in path)
    return [file for file in map(read, found) if file]


def by_app() -> dict[str | None, dict[str, File]]:
    owned: dict[str | None, dict[str, File]] = {}
    for file in everything():
        owned.setdefault(ownership(file["path"], file["text"])[1], {})[file["path"]] = file
    return owned


def described(file: File) -> FoundFile:
    ours, app = ownership(file["path"], file["text"])
    text = shown(file["path"], file["text"]).encode(errors="replace").decode() if ours else ""
    checksum = digest(file["text"]) if ours else ""
    return {"ours": ours, "app": app, "digest": checksum, "mode": file["mode"], "owner": file["owner"], "text": text}


def text_of(path: str) -> str | None:
    file = read(path)
    return file["text"] if file else None


def _manifest_at(path: str, app: str) -> Manifest | None:
    try:
        return sound_manifest(app, text_of(path), text_of)
    except OSError:
        return None


def manifest(app: str) -> Manifest | None:
    """For a damaged one, the last good one."""
    if not os.path.lexists(path := paths.manifest_file(app)):
        return None
    return _manifest_at(path, app) or _manifest_at(paths.manifest_copy(app), app)


def manifests() -> dict[str, Manifest]:
    return {name: found for name in provisioned() if (found := manifest(name))}


def provisioned() -> list[str]:
    """The apps that have a manifest, be it damaged."""
    return _apps_with(paths.manifest_file("*"))


def has_damaged_manifest(app: str) -> bool:
    return not _manifest_at(path := paths.manifest_file(app), app) and os.path.lexists(path)


def keep_manifest(app: str) -> None:
    """Copy a good one, if there is room."""
    with contextlib.suppress(OSError):
        if (file := read(paths.manifest_file(app))) and sound_manifest(app, file["text"], text_of):
            os.makedirs(paths.SAVED_STATE, mode=0o700, exist_ok=True)
            write({**file, "path": paths.manifest_copy(app), "mode": 0o600})


def unfinished() -> list[str]:
    """The apps that have a journal."""
    return _apps_with(paths.journal_file("*"))


def _apps_with(pattern: str) -> list[str]:
    return sorted(Path(path).stem for path in glob.glob(pattern))


@contextlib.contextmanager
def locked(name: str, wait: bool = True) -> Iterator[None]:
    """Hold a lock that ends with this process, however that ends. Without `wait`, it may raise BlockingIOError."""
    os.makedirs(paths.RUN, mode=0o700, exist_ok=True)
    with open(f"{paths.RUN}/{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def is_locked(name: str) -> bool:
    try:
        with open(f"{paths.RUN}/{name}.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
