"""Supervisor's config, read by Supervisor's own parser."""

from __future__ import annotations

import configparser
import fnmatch
import glob
import importlib
import os
import platform
import re
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import layout

DISTRIBUTION_PACKAGES = "/usr/lib/python3/dist-packages"
RUNNABLE = ("program", "fcgi-program", "eventlistener")


def library(name: str) -> Any:
    """A module of the Supervisor package, which may be installed in this very run, and for another interpreter."""
    if DISTRIBUTION_PACKAGES not in sys.path:
        sys.path.append(DISTRIBUTION_PACKAGES)
    importlib.invalidate_caches()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return importlib.import_module(f"supervisor.{name}")


@dataclass
class Section:
    """A program, with Supervisor's settings for each of its processes."""

    header: str
    group: str
    file: str
    line: int
    processes: list[Any]

    @property
    def name(self) -> str:
        return self.header.partition(":")[2].strip()


@dataclass
class Config:
    parser: Any
    patterns: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)  # what every program inherits
    sections: list[Section] = field(default_factory=list)
    broken: list[dict[str, str]] = field(default_factory=list)

    def includes(self, path: str) -> bool:
        return any(fnmatch.fnmatch(path, pattern) for pattern in self.patterns)

    def blame(self, file: str, error: Exception) -> None:
        self.broken.append({"file": file, "problem": explain(error)})


def explain(error: Exception) -> str:
    """Supervisor's complaint without the lines and values that it quotes, which may be secret."""
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    if isinstance(error, configparser.MissingSectionHeaderError):
        bom = error.line.startswith("\ufeff")
        return "it starts with a byte-order mark" if bom else f"line {error.lineno} comes before any [section]"
    if isinstance(error, configparser.ParsingError):
        return f"line {error.errors[0][0]} is neither key=value nor a [section]"
    text = re.sub(r" \(file: .*\)$", "", str(error), flags=re.S)
    text = re.sub(r"Format string .* for ('[^']*') (?=is badly|contains)", r"\1 ", text, flags=re.S)
    text = re.sub(r"\. Available names: .*?(?= in section|$)", "", text, flags=re.S)
    return re.sub(r"pairs in value '.*'(?= in section|$)", "pairs in environment", text, flags=re.S)


def daemon_environment() -> dict[str, str]:
    """The environment of the running supervisord, or what a service starts with."""
    try:
        pid = int(Path("/var/run/supervisord.pid").read_text())
        pairs = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
    except (OSError, ValueError):
        return {"PATH": layout.PATH}
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs) if name}


def load(overlay: dict[str, str | None] | None = None, main: str = layout.SUPERVISOR_CONF) -> Config:
    """The whole config, as it would be with `overlay` written (None: deleted). A bad file does not hide the others."""
    overlay, parsing = overlay or {}, library("options")
    options, config = parsing.ServerOptions(), Config(parsing.UnhosedConfigParser(), environment=daemon_environment())
    options.here = os.path.dirname(main)
    options.environ_expansions = {f"ENV_{name}": value for name, value in config.environment.items()}
    config.parser.expansions = options.environ_expansions
    expansions = {"here": options.here, "host_node_name": platform.node()}
    origins: dict[str, tuple[str, int]] = {}
    _read(config, main, overlay, origins)
    try:
        if config.parser.has_section("include"):
            patterns = config.parser.saneget("include", "files", expansions=expansions).split()
            config.patterns = [os.path.normpath(os.path.join(options.here, pattern)) for pattern in patterns]
        for pattern in config.patterns:
            for path in sorted({*glob.glob(pattern), *fnmatch.filter(overlay, pattern)}):
                _read(config, path, overlay, origins)
        shared = config.parser.saneget("supervisord", "environment", "", expansions=expansions)
        config.environment.update(library("datatypes").dict_of_key_value_pairs(shared))
    except (ValueError, configparser.Error) as error:
        config.blame(main, error)
    options.environ_expansions.update({f"ENV_{name}": value for name, value in config.environment.items()})
    groups = _groups(config, origins)
    for header, (path, line) in origins.items():
        kind, _, name = header.partition(":")
        if kind in RUNNABLE:
            section = Section(header, groups.get(name, name.strip()), path, line, [])
            config.sections.append(section)
            try:
                section.processes = options.processes_from_section(config.parser, header, section.group)
            except ValueError as error:
                config.blame(path, error)
    return config


def _read(config: Config, path: str, overlay: dict[str, str | None], origins: dict[str, tuple[str, int]]) -> None:
    parser = type(config.parser)()
    try:
        text = overlay[path] if path in overlay else Path(path).read_text(encoding="utf-8")
        if text is None:
            return
        parser.read_string(text, path)
    except OSError:
        return  # Supervisor passes over a file that it cannot open
    except (UnicodeError, configparser.Error) as error:
        config.blame(path, error)
        return
    config.texts[path] = text
    parser.expand_here(os.path.dirname(path))
    config.parser.read_dict({header: parser[header] for header in parser.sections()})
    for number, line in enumerate(text.split("\n"), 1):
        found = re.match(r"\s*\[(.+?)\]", line)
        if found and parser.has_section(found[1]):
            origins[found[1]] = path, number


def _groups(config: Config, origins: dict[str, tuple[str, int]]) -> dict[str, str]:
    """The [group:] of each program that is in one."""
    groups = {}
    for header, (path, _) in origins.items():
        kind, _, group = header.partition(":")
        members = config.parser.get(header, "programs", fallback="") if kind == "group" else ""
        for name in library("datatypes").list_of_strings(members) if members else []:
            groups[name] = group.strip()
            if f"program:{name}" not in origins and f"fcgi-program:{name}" not in origins:
                config.blame(path, ValueError(f"[{header}] names the unknown program '{name}'"))
    return groups
