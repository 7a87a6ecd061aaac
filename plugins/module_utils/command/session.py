"""One command of one caller, run as root. A verb reaches the host only through the target that it gets here."""

from __future__ import annotations

import importlib
import json
import shlex
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..host import files
from ..model.errors import StokerError, cause_of
from ..model.manifest import Manifest
from . import access
from .access import Caller
from .grammar import COMMANDS, Help, UsageError, parse
from .output import Exit, Output, Stream
from .request import COMPLETE, Request

if TYPE_CHECKING:
    from ..plan.selection import Target


@dataclass
class Session:
    request: Request
    caller: Caller
    output: Output
    given: Namespace = field(default_factory=lambda: Namespace(json=False))
    apps: dict[str, Manifest] = field(default_factory=dict)  # that the caller may use
    chosen: list[str] = field(default_factory=list)  # those of them that the command is about

    def target(self) -> Target:
        """Checked anew at each call. To a caller, another's app is one that does not exist."""
        from ..operations.installed import choose

        self.apps = access.apps_of(self.caller, files.manifests())
        only = [] if self.given.name is None else [self.given.name]
        target: Target = {"only": only}
        if not self.caller.is_root:
            target |= {"apps": list(self.apps), "named": True, "keep_drain": True, "alone": True}
        try:
            self.chosen = list(choose(target, self.apps))
        except StokerError as error:
            whose = f"\n{self.caller} may use only apps that run as that account, or list it among their operators."
            raise StokerError(f"{error}{'' if self.caller.is_root else whose}") from None
        return target

    def require_root(self, what: str) -> None:
        if not self.caller.is_root:
            raise StokerError(f"Only root may {what}. Nothing was changed.")

    def findings(self, findings: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return findings if self.caller.is_root else access.visible_findings(findings, self.apps)

    def lines(self, lines: Iterable[str]) -> list[str]:
        return list(lines if self.caller.is_root else access.visible_lines(lines, self.apps))

    def report(self, holds: bool, data: dict[str, Any], lines: Iterable[str], problems: Iterable[str] = ()) -> Exit:
        self.output.write(Stream.OUT, [json.dumps({"ok": holds, **data})] if self.given.json else lines)
        self.output.write(Stream.ERR, problems)
        return Exit.HOLDS if holds else Exit.FAILED

    def note(self, event: str) -> None:
        from . import action_log

        apps = [self.apps[name]["app"] for name in self.chosen if name in self.apps]
        action_log.note(apps, f"{self.caller} {event}: {shlex.join(self.request['words'])}")


def run(request: Request, caller: Caller, output: Output) -> Exit:
    session = Session(request, caller, output)
    try:
        session.apps = access.apps_of(caller, files.manifests())
        if request["words"][:1] == [COMPLETE]:
            from .completion import completions

            return session.report(True, {}, completions(request["words"][1:], session.apps))
        session.given = parse(request["words"])
        return _act(session) if COMMANDS[session.given.verb].is_action else _call(session)
    except (Help, UsageError) as error:
        output.write(Stream.ERR, str(error).splitlines())
        return Exit.MISTYPED
    except ConnectionError:
        raise
    except Exception as error:
        text = str(error) if isinstance(error, StokerError) else f"The command failed: {cause_of(error)}."
        lines = session.lines(text.splitlines())
        return session.report(False, {"error": "\n".join(lines)}, [], lines)


def _act(session: Session) -> Exit:
    try:
        if COMMANDS[session.given.verb].needs_root:
            session.require_root(f"use {session.given.verb}")
        session.target()
    except StokerError:
        session.note("was refused")
        raise
    session.note("asked")
    ending = "failed"
    try:
        status = _call(session)
        ending = ending if status else "succeeded"
        return status
    except (ConnectionError, KeyboardInterrupt):
        ending = "stopped waiting"
        raise
    finally:
        session.note(ending)


def _call(session: Session) -> Exit:
    """Only the verb's own module is loaded, which keeps `status` quick."""
    verb = session.given.verb
    status: Exit = getattr(importlib.import_module(f"{__package__}.verbs.{COMMANDS[verb].module}"), verb)(session)
    return status
