"""What can be typed, and the help for it."""

from __future__ import annotations

import argparse
from typing import Any, NamedTuple, NoReturn

from ..model.errors import StokerError

NAME = "queue-workers"
MOST_SHOWN = 1000
EPILOG = f"""\
A NAME is an app or a program. A duration is written as 90s, 15m, 2h or 7d.
An app's user and its operators may use the command on that app, with no sudo.
It exits 0 when what was asked holds, 1 when not, and 2 for a mistyped line.

examples:
  {NAME} status
  {NAME} logs shop-worker -f
  {NAME} validate shop /srv/shop/releases/42    # before the link moves
  {NAME} restart shop                           # after it has
  {NAME} retry shop --class SendInvoice --since 2h
  {NAME} scale --help"""


class UsageError(StokerError):
    """The line cannot be read."""


class Help(Exception):
    """Its text was asked for."""


class Argument(NamedTuple):
    flags: tuple[str, ...]
    options: dict[str, Any]


class Command(NamedTuple):
    module: str  # in `verbs`. It has a function of the command's name.
    summary: str
    arguments: list[Argument]
    examples: list[str]
    is_action: bool = False  # it changes something or boots a release, and is logged
    needs_root: bool = False


def _argument(*flags: str, **options: Any) -> Argument:
    return Argument(flags, options)


def _number(*flags: str, least: int = 1, most: int = MOST_SHOWN, **options: Any) -> Argument:
    def read(typed: str) -> int:
        if not (typed.isascii() and typed.isdecimal() and len(typed) < 10 and least <= int(typed) <= most):
            raise argparse.ArgumentTypeError(f"'{typed[:80]}' is not a whole number from {least} to {most}")
        return int(typed)

    return Argument(flags, {"type": read, "metavar": "N", **options})


def _duration(**options: Any) -> Argument:
    def read(typed: str) -> int:
        from ..model.search import duration

        if (seconds := duration(typed)) is None:
            raise argparse.ArgumentTypeError(f"'{typed[:80]}' is not a duration. Write 90s, 15m, 2h or 7d")
        return seconds

    return Argument(("--for",), {"type": read, "dest": "seconds", "metavar": "DURATION", **options})


ANY = _argument("name", metavar="NAME", help="an app or a program")
APP = _argument("name", metavar="APP", help="the app")
CLASS = _argument("--class", dest="job", metavar="CLASS", help="with or without its namespace")
QUEUE = _argument("--queue", help="a name, or CONNECTION:NAME")
SINCE = _argument("--since", metavar="TIME", help="a duration, or in UTC 2026-03-14T02:30")
LIMIT = _number("--limit", default=20, help="how many are listed (20)")
TIMEOUT = _number("--timeout", most=3600, default=300, help="the seconds that the app may take (300)")
JSON = _argument("--json", action="store_true", help="print JSON")

COMMANDS = {
    "status": Command(
        "status",
        "show health, workers and queues; exit 1 if an app is unhealthy",
        [
            _argument("name", metavar="NAME", nargs="?", help="an app or a program; by default all of yours"),
            _argument("--fresh", action="store_true", help="boot the app and look now, whatever was seen lately"),
            _argument("--all", action="store_true", help="show every line, and not just one screen"),
        ],
        ["", "shop --fresh", "--json"],
    ),
    "logs": Command(
        "logs",
        "show the end of each process's log",
        [
            ANY,
            _argument("-f", "--follow", action="store_true", help="go on, through rotations and restarts"),
            _number("-n", "--lines", least=0, default=20, help="the lines of each log to start with (20)"),
        ],
        ["shop -n 100", "shop-worker -f"],
    ),
    "validate": Command(
        "changes",
        "check a release against the workers' settings, and change nothing",
        [APP, _argument("release", metavar="RELEASE", nargs="?", help="a folder; by default the live release")],
        ["shop", "shop /srv/shop/releases/42"],
        is_action=True,
    ),
    "restart": Command(
        "changes",
        "validate, replace each worker between two jobs, and verify it",
        [ANY, _argument("--no-wait", dest="wait", action="store_false", help="return once only running jobs are left")],
        ["shop", "shop-worker --no-wait"],
        is_action=True,
    ),
    "pause": Command(
        "changes", "let running jobs end, and take no more until resume", [ANY], ["shop", "shop-worker"], is_action=True
    ),
    "resume": Command(
        "changes",
        "end a pause, or as root a drain",
        [_argument("name", metavar="NAME", nargs="?", help="an app or a program; root may leave it out, for all")],
        ["shop", ""],
        is_action=True,
    ),
    "jobs": Command(
        "history",
        "search this host's history of attempts",
        [
            *(APP, CLASS, QUEUE),
            _argument("--outcome", help="succeeded, released, failed, timed-out or died; several with commas"),
            *(SINCE, LIMIT),
        ],
        ["shop --outcome failed,died --since 2h", "shop --class SendInvoice"],
    ),
    "job": Command(
        "history",
        "show each attempt of one job",
        [APP, _argument("uuid", metavar="UUID", help="as `jobs` shows it")],
        ["shop 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"],
    ),
    "failed": Command(
        "history",
        "count and list the app's failed jobs",
        [APP, CLASS, QUEUE, SINCE, LIMIT, TIMEOUT],
        ["shop", "shop --since 2h"],
    ),
    "retry": Command(
        "history",
        "put failed jobs back on their queues",
        [
            APP,
            _argument("ids", metavar="ID", nargs="*", default=[], help="as `failed` shows them, or all"),
            *(CLASS, QUEUE, SINCE, TIMEOUT),
        ],
        ["shop 17 18", "shop --class SendInvoice --since 2h", "shop all"],
        is_action=True,
    ),
    "scale": Command(
        "holds",
        "change a program's size, and restart no worker that stays (root)",
        [
            _argument("name", metavar="PROGRAM", help="the program"),
            _number("processes", least=0, most=4000, help="how many processes"),
            _duration(help="by default, until the next run of site"),
        ],
        ["shop-worker 8 --for 2h"],
        is_action=True,
        needs_root=True,
    ),
    "silence": Command(
        "holds",
        "hold an app's alerts back for a time (root)",
        [APP, _duration(required=True, help="after this, alerts go out again; 0s ends a silence")],
        ["shop --for 30m"],
        is_action=True,
        needs_root=True,
    ),
    "drain": Command(
        "changes", "let all of the host's work end, until resume (root)", [], [""], is_action=True, needs_root=True
    ),
}


class _Parser(argparse.ArgumentParser):
    """It prints nothing and never exits, as the listener runs it too."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[:1].upper()}{message[1:]}.\n{self.format_usage()}See `{self.prog} --help`.")

    def print_help(self, file: object = None) -> NoReturn:
        raise Help(self.format_help())


def options_of(verb: str) -> list[str]:
    arguments = [*COMMANDS[verb].arguments, JSON]
    return ["--help", *(flag for each in arguments for flag in each.flags if flag.startswith("--"))]


def parse(words: list[str]) -> argparse.Namespace:
    """Raises Help or UsageError."""
    verb, *rest = words or ["help"]
    if verb == "--json" and rest and rest[0] in COMMANDS:
        return parse([rest[0], verb, *rest[1:]])
    if verb in ("help", "-h", "--help"):
        if rest and rest[0] in COMMANDS:
            return parse([rest[0], "--help"])
        raise Help(_overview()) if words else UsageError(_overview())
    if verb not in COMMANDS:
        raise UsageError(f"'{verb[:80]}' is not a command. {_suggest(verb, list(COMMANDS))}See `{NAME} --help`.")
    command = COMMANDS[verb]
    parser = _Parser(
        prog=f"{NAME} {verb}",
        description=f"{command.summary[0].upper()}{command.summary[1:]}.",
        epilog="\n".join(["examples:", *(f"  {NAME} {verb} {each}" for each in command.examples)]),
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=80),
        allow_abbrev=False,
    )
    parser.color = False  # type: ignore[attr-defined]  # Python 3.14 would add escapes
    for flags, options in (*command.arguments, JSON):
        parser.add_argument(*flags, **options)
    given, unknown = parser.parse_known_intermixed_args(rest, argparse.Namespace(verb=verb, name=None))
    if unknown:
        nearest = _suggest(unknown[0].partition("=")[0], options_of(verb)) if unknown[0].startswith("-") else ""
        raise UsageError(f"{verb} does not take '{unknown[0][:80]}'. {nearest}See `{NAME} {verb} --help`.")
    return given


def _overview() -> str:
    commands = [f"  {verb:10}{command.summary}" for verb, command in COMMANDS.items()]
    return "\n".join([f"usage: {NAME} COMMAND [ARGUMENT ...] [--json]", "", "commands:", *commands, "", EPILOG])


def _suggest(word: str, known: list[str]) -> str:
    from ..rules.register import suggest  # only a mistake pays for loading it

    return suggest(word[:80], known)
