"""Take hand-written programs out of Supervisor's config, and leave the rest of their files as they are."""

from __future__ import annotations

import os
import re
import time

from .. import layout
from ..model import File
from . import files
from .config import Config, library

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


def take_over(config: Config, names: list[str], gone: list[str]) -> tuple[dict[str, File | None], dict[str, list[str]]]:
    """The files without these programs and those already `gone`, and the processes to stop in each group."""
    if not names:
        return {}, {}
    sections = [
        section
        for section in config.sections
        if section.name in names + gone and not layout.ownership(section.file, config.texts[section.file])[0]
    ]
    headers, members = {section.header for section in sections}, {}
    processes: dict[str, list[str]] = {}
    for section in sections:
        if section.name in names:
            processes.setdefault(section.group, []).extend(process.name for process in section.processes)
        group = f"group:{section.group}"
        if config.parser.has_section(group):
            listed = library("datatypes").list_of_strings(config.parser.get(group, "programs"))
            members[group] = [name for name in listed if name not in names + gone]
    headers.update(group for group, left in members.items() if not left)
    wanted: dict[str, File | None] = {}
    for file in filter(None, map(files.read, config.texts if sections else [])):
        text = without(file["text"], headers, members)
        if text != file["text"]:
            wanted[file["path"]] = {**file, "text": text} if _HEADER.search(text) else None
    return wanted, processes


def back_up(paths: list[str]) -> list[str]:
    folder = f"{layout.ADOPTED}/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    copies = []
    for file in filter(None, map(files.read, paths)):
        copies.append(folder + file["path"])
        if not os.path.exists(copies[-1]):
            files.write({"path": copies[-1], "text": file["text"], "mode": 0o600, "owner": "root"})
    return copies
