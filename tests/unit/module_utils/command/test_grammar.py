"""What can be typed."""

import re
import shlex
from pathlib import Path

import pytest

from plugins.module_utils.command.completion import completions
from plugins.module_utils.command.grammar import COMMANDS, Help, UsageError, parse

MANUAL = "".join(map(Path.read_text, Path(__file__).parents[4].glob("docs/*.md")))


def said(line, kind):
    with pytest.raises(kind) as raised:
        parse(shlex.split(line))
    return str(raised.value)


@pytest.mark.parametrize("verb", ["", *COMMANDS])
def test_each_help_has_examples_that_can_be_typed(verb):
    examples = re.findall(r"^  queue-workers (.*)", said(f"{verb} --help", Help), re.M)
    verbs = {parse(shlex.split(line, comments=True)).verb for line in examples if "--help" not in line}
    assert verbs == {verb} if verb else len(verbs) > 1


def test_so_can_those_of_the_manual():
    lines = re.findall(r"^ *queue-workers (\w.*)", MANUAL, re.M)
    assert len({parse(shlex.split(line, comments=True)).verb for line in lines}) > 5


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", "commands:"),
        ("stauts", "Did you mean 'status'?"),
        ("restart shop --nowait", "Did you mean '--no-wait'?"),
        ("restart shop --no", "does not take '--no'"),
        ("restart shop blog", "does not take 'blog'"),
        ("pause", "required: NAME"),
        ("silence shop", "required: --for"),
        ("silence shop --for 10", "Write 90s, 15m"),
        ("scale shop-worker ٣", "not a whole number from 0 to 4000"),
        ("logs shop -n 1001", "from 0 to 1000"),
    ],
)
def test_a_mistake_gets_advice(line, advice):
    assert advice in said(line, UsageError)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["re"], ["restart", "resume", "retry"]),
        (["restart", ""], ["shop", "shop-worker"]),
        (["failed", ""], ["shop"]),
        (["scale", ""], ["shop-worker"]),
        (["logs", "-f", "shop-"], ["shop-worker"]),
        (["validate", "shop", ""], []),
        (["status", "--f"], ["--fresh"]),
        (["jobs", "shop", "--outcome", "t"], ["timed-out"]),
        (["drain", ""], []),
        (["nonsense", ""], []),
    ],
)
def test_completion(words, offered):
    assert completions(words, {"shop": {"programs": {"shop-worker": {}}}}) == offered


def test_an_option_may_stand_anywhere():
    assert parse(["retry", "shop", "17", "--json", "18"]).ids == ["17", "18"]
    assert parse(["validate", "shop", "--json", "/srv/42"]).release == "/srv/42"
    assert parse(["--json", "status", "shop"]).json
