"""Supervisor's config, read by Supervisor's own parser."""

from __future__ import annotations

import configparser
import fnmatch
import glob
import importlib
import io
import os
import platform
import re
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..model import paths
from ..model.invocation import Invocation, daemon_invocation, invocation
from ..model.ownership import ownership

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


class Origin(NamedTuple):
    file: str
    line: int


@dataclass
class Source:
    """Where a section and each of its keys stand. Supervisor merges a repeated section, and the last key wins."""

    headers: list[Origin] = field(default_factory=list)
    keys: dict[str, Origin] = field(default_factory=dict)


class Fault(NamedTuple):
    """Something that keeps Supervisor from loading its config."""

    file: str
    line: int
    header: str | None  # None: the whole file
    problem: str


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

    def invocation(self) -> Invocation | None:
        """The queue command or the daemon that it runs, if any."""
        if not self.processes:
            return None
        first = self.processes[0]
        runs_once = not first.autorestart and not first.startsecs  # Supervisor's way to run a task at its start
        call = invocation(first.command, first.directory)
        if call or runs_once or not self.header.startswith("program:"):
            return call
        return daemon_invocation(first.command, first.directory)


@dataclass
class Config:
    parser: Any
    patterns: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)  # what every program inherits
    sections: list[Section] = field(default_factory=list)
    sources: dict[str, Source] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    @property
    def broken(self) -> list[dict[str, str]]:
        return [{"file": fault.file, "problem": fault.problem} for fault in self.faults]

    @property
    def foreign(self) -> list[Section]:
        """The sections in files that the collection did not write."""
        return [each for each in self.sections if not ownership(each.file, self.texts[each.file])[0]]

    def includes(self, path: str) -> bool:
        return any(fnmatch.fnmatch(path, pattern) for pattern in self.patterns)

    def blame(self, file: str, error: Exception) -> None:
        self.faults.append(Fault(file, _line_of(error), None, explain(error)))

    def blame_section(self, header: str, error: Exception) -> None:
        """Point at the key that the complaint names or whose value it quotes, or else at the header."""
        source, problem = self.sources[header], explain(error)
        said = problem.rpartition(" in section ")[0] or problem
        values = {key: self.parser.get(header, key, fallback="") for key in source.keys}
        starts = {key: re.split("[%\n]", value)[0] for key, value in values.items()}
        quoted = [key for key, start in starts.items() if (start if len(start) > 2 else f"{start}...") in said]
        quoted.sort(key=lambda key: ("\n" not in values[key], -len(starts[key])))
        named = [key for key in values if re.search(rf"\b{re.escape(key)}\b", said)]
        origin = next((source.keys[key] for key in quoted + named), source.headers[-1])
        self.faults.append(Fault(*origin, header, problem))


def _line_of(error: Exception) -> int:
    if isinstance(error, UnicodeDecodeError):
        return error.object.count(b"\n", 0, error.start) + 1
    if isinstance(error, configparser.MissingSectionHeaderError):
        return error.lineno
    return error.errors[0][0] if isinstance(error, configparser.ParsingError) else 1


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
    text = re.sub(r"pairs in value '.*'(?= in section|$)", "pairs in environment", text, flags=re.S)
    text = re.sub(r"^No closing quotation", "environment has no closing quotation", text)
    text = re.sub(r"\{'.*?(?= in section '|$)", "... (%s stands for the whole environment)", text, flags=re.S)
    folded = "... (an indented line continues the one above)"
    return re.sub(r"(\n|\\n).*?(?= in section '|$)", folded, text, flags=re.S)


def process_environment(pid: int) -> dict[str, str]:
    try:
        pairs = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
    except OSError:
        return {}
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs) if name}


def supervisord_environment(pid: int | None = None) -> dict[str, str]:
    """The environment of the running supervisord, or what a service starts with."""
    try:
        found = process_environment(pid or int(Path("/var/run/supervisord.pid").read_text()))
    except (OSError, ValueError):
        found = {}
    return found or {"PATH": paths.PATH}


def load(
    overlay: dict[str, str | None] | None = None, main: str = paths.SUPERVISOR_CONF, pid: int | None = None
) -> Config:
    """The whole config, as it would be with `overlay` written (None: deleted). A bad file does not hide the others."""
    overlay, parsing = overlay or {}, library("options")
    options = parsing.ServerOptions()
    config = Config(parsing.UnhosedConfigParser(), environment=supervisord_environment(pid))
    options.here = os.path.dirname(main)
    options.environ_expansions = {f"ENV_{name}": value for name, value in config.environment.items()}
    config.parser.expansions = options.environ_expansions
    expansions = {"here": options.here, "host_node_name": platform.node()}
    _read(config, main, overlay)
    try:
        if config.parser.has_section("include"):
            patterns = config.parser.saneget("include", "files", expansions=expansions).split()
            config.patterns = [os.path.normpath(os.path.join(options.here, pattern)) for pattern in patterns]
        for pattern in config.patterns:
            for path in sorted({*glob.glob(pattern), *fnmatch.filter(overlay, pattern)}):
                _read(config, path, overlay)
        shared = config.parser.saneget("supervisord", "environment", "", expansions=expansions)
        config.environment.update(library("datatypes").dict_of_key_value_pairs(shared))
    except (ValueError, configparser.Error) as error:
        config.blame(main, error)
    options.environ_expansions.update({f"ENV_{name}": value for name, value in config.environment.items()})
    groups = _groups(config, expansions)
    for header, source in config.sources.items():
        kind, _, name = header.partition(":")
        if kind in RUNNABLE:
            section = Section(header, groups.get(name, name.strip()), *source.headers[-1], [])
            config.sections.append(section)
            try:
                section.processes = options.processes_from_section(config.parser, header, section.group)
            except ValueError as error:
                config.blame_section(header, error)
    return config


def complaint(config: Config, main: str) -> str | None:
    """What supervisord would say of the files on disk at its start. It checks more than programs, and stops at one."""
    options = library("options").ServerOptions()
    options.here, options.environ_expansions = os.path.dirname(main), dict(config.parser.expansions)
    try:
        options.read_config(main)
    except (ValueError, configparser.Error) as error:
        return explain(error)
    return None


def _read(config: Config, path: str, overlay: dict[str, str | None]) -> None:
    parser = type(config.parser)(default_section="")  # [DEFAULT] counts for all files, so it is passed on as it is
    try:
        text = overlay[path] if path in overlay else Path(path).read_text(encoding="utf-8")
        if text is None:
            return
        parser.read_file(io.StringIO(text, newline=None), path)
    except OSError:
        return  # Supervisor passes over a file that it cannot open
    except (UnicodeError, configparser.Error) as error:
        config.blame(path, error)
        return
    except AttributeError:  # configparser's own failure on an indented line after one without a key
        config.blame(path, ValueError("a line is neither key=value nor a [section]"))
        return
    config.texts[path] = text
    parser.expand_here(os.path.dirname(path))
    config.parser.read_dict({header: parser[header] for header in parser.sections()})
    _locate(config, path, parser)


def _locate(config: Config, path: str, parser: Any) -> None:
    """The parser keeps no line numbers. A line that is indented further than its key continues that key's value."""
    source, key_indent = Source(), sys.maxsize
    for number, line in enumerate(io.StringIO(config.texts[path], newline=None), 1):
        content, indent = re.sub(r"(^|\s)[;#].*", "", line).strip(), len(line) - len(line.lstrip())
        if not content or indent > key_indent:
            continue
        if header := parser.SECTCRE.match(content):
            source, key_indent = config.sources.setdefault(header["header"], Source()), sys.maxsize
            source.headers.append(Origin(path, number))
        else:
            source.keys[re.split("[=:]", content)[0].rstrip().lower()], key_indent = Origin(path, number), indent


def _groups(config: Config, expansions: dict[str, str]) -> dict[str, str]:
    """The [group:] of each program that is in one."""
    groups = {}
    for header in (header for header in config.sources if header.startswith("group:")):
        try:
            members = config.parser.saneget(header, "programs", None, expansions=expansions)
            for name in library("datatypes").list_of_strings(members):
                groups[name] = header.partition(":")[2].strip()
                if f"program:{name}" not in config.sources and f"fcgi-program:{name}" not in config.sources:
                    raise ValueError(f"programs of [{header}] names the unknown program '{name}'")
        except ValueError as error:
            config.blame_section(header, error)
    return groups
