"""Take hand-written programs out of Supervisor's config, and leave the rest of their files as they are."""

from __future__ import annotations

import os
import re
import time

from ..host import files
from ..host.config import Config, Section, library, load
from ..host.supervisord import Supervisord
from ..model import paths
from ..model.file import File

_HEADER = re.compile(r"^\ufeff?[ \t]*\[([^\]\r\n]+)\]", re.M)
_MEMBERS = re.compile(r"^([ \t]*)programs[ \t]*[=:][^\r\n]*(?:\r?\n\1[ \t]+\S[^\r\n]*)*", re.M | re.I)
_TRAILING_COMMENTS = re.compile(r"(?:^[;#][^\n]*\n)+\Z", re.M)


def without(text: str, headers: set[str], members: dict[str, list[str]]) -> str:
    """The file without some sections, and with shorter lists for some [group:] sections."""
    starts = list(_HEADER.finditer(text))
    kept = text[: starts[0].start()] if starts else text
    for header, following in zip(starts, [*starts[1:], None], strict=False):
        section = text[header.start() : following.start() if following else None]
        if header[1] in headers:
            comments = _TRAILING_COMMENTS.search(section) if following else None  # they belong to the next section
            section = comments[0] if comments else ""
        elif header[1] in members:
            section = _MEMBERS.sub(r"\1programs=" + ",".join(members[header[1]]).replace("\\", r"\\"), section)
        kept += section
    return kept


def _sections(config: Config, names: list[str]) -> list[Section]:
    return [section for section in config.foreign if section.name in names]


def remaining(config: Config, originals: list[File], names: list[str]) -> dict[str, File | None]:
    """Each file without these programs; None if no section is left."""
    sections = _sections(config, names)
    groups = filter(config.parser.has_section, {f"group:{section.group}" for section in sections})
    split = library("datatypes").list_of_strings
    members = {
        group: [name for name in split(config.parser.get(group, "programs")) if name not in names] for group in groups
    }
    headers = {section.header for section in sections} | {group for group, left in members.items() if not left}
    texts = [(file, without(file["text"], headers, members)) for file in originals]
    return {
        file["path"]: {**file, "text": text} if text == file["text"] or _HEADER.search(text) else None
        for file, text in texts
    }


def take_over(config: Config, names: list[str], gone: list[str]) -> tuple[dict[str, File | None], dict[str, list[str]]]:
    """The files that lose these programs, also without those already `gone`; and the processes to stop by group."""
    originals = [file for file in map(files.read, config.texts if names else []) if file]
    if not originals:
        return {}, {}
    before, after = remaining(config, originals, gone), remaining(config, originals, names + gone)
    processes: dict[str, list[str]] = {}
    for section in _sections(config, names):
        processes.setdefault(section.group, []).extend(process.name for process in section.processes)
    return {path: file for path, file in after.items() if file != before[path]}, processes


def back_up(originals: list[str]) -> list[str]:
    folder = f"{paths.ADOPTED}/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    copies = []
    for file in filter(None, map(files.read, originals)):
        copies.append(folder + file["path"])
        if not os.path.exists(copies[-1]):
            files.write({"path": copies[-1], "text": file["text"], "mode": 0o600, "owner": "root"})
    return copies


def clear_away(groups: list[str], supervisord: Supervisord) -> list[str]:
    """Remove the groups that several apps have emptied between them, and tell of those that keep other members."""
    staying = {section.group for section in load().sections}
    loaded = {process["group"] for process in supervisord.processes()}
    return [
        f"the group '{group}' lists the adopted programs as STOPPED until `supervisorctl update {group}`, "
        "which restarts its other members"
        for group in groups
        if group in loaded and (group in staying or not supervisord.remove(group))
    ]
