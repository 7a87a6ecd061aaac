"""Throw-away servers with a real Laravel app, and Ansible runs against them. See README.md."""

from harness.ledger import WORK, Entry, Ledger
from harness.playbook import PlayResult, Run, play, start_play
from harness.server import Server
from harness.shell import Output
from harness.supervisord import Process
from harness.waiting import wait_for

__all__ = [
    "WORK",
    "Entry",
    "Ledger",
    "Output",
    "PlayResult",
    "Process",
    "Run",
    "Server",
    "play",
    "start_play",
    "wait_for",
]
