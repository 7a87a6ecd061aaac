"""The command of someone who is not root, with a stand-in for the listener."""

import json
import os
import socket
import sys

import pytest

from plugins.module_utils.command import client
from plugins.module_utils.command.listener import STRANGER, Connection
from plugins.module_utils.command.main import main
from plugins.module_utils.command.output import Stream
from plugins.module_utils.command.request import EXIT, line_of


@pytest.fixture
def listener(monkeypatch):
    ours, theirs = socket.socketpair()
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(client, "_connect", lambda _: theirs)
    with ours, theirs:
        yield Connection(ours)


def answer(listener):
    listener.write(Stream.ERR, ["waiting"])
    listener.write(Stream.OUT, ["restarted"])
    listener.channel.sendall(line_of({EXIT: 0}))


@pytest.mark.parametrize("why", [STRANGER, client.DOWN, client.CUT_OFF])
def test_a_command_that_gets_no_report_still_prints_json(listener, monkeypatch, capfd, why):
    if why == STRANGER:
        listener.refuse(why)
    elif why == client.DOWN:
        monkeypatch.setattr(client, "_connect", lambda _: None)
    listener.channel.shutdown(socket.SHUT_WR)
    assert main(["status", "--json"]) == 1
    said = capfd.readouterr()
    assert (json.loads(said.out), said.err) == ({"ok": False, "error": why}, f"{why}\n")


def test_a_quiet_log_is_not_followed_once_nobody_reads(listener, monkeypatch, capfd):
    reader, writer = os.pipe()
    os.close(reader)
    client._connect(0).settimeout(3)
    listener.wait(0)
    with open(writer, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert main(["logs", "shop", "-f"]) == 1
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_stream_does_not_change_the_exit_status(listener, monkeypatch, stream):
    answer(listener)
    monkeypatch.setattr(sys, stream, None)
    assert main(["restart", "shop"]) == 0


def test_progress_that_nobody_reads_does_not_end_the_wait(listener, monkeypatch):
    answer(listener)
    with open("/dev/full", "w") as full:
        monkeypatch.setattr(sys, "stderr", full)
        assert main(["restart", "shop"]) == 0


def test_a_report_that_cannot_be_written_is_a_failure_with_a_cause(listener, monkeypatch, capfd):
    answer(listener)
    with open("/dev/full", "w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert main(["status"]) == 1
    assert "No space left" in capfd.readouterr().err
