"""Run every rule. Importing this module fills the register."""

from __future__ import annotations

from collections.abc import Iterator

from ..health.rules import HEALTH
from .app_rules import APPS
from .findings import RULES, Finding
from .horizon_rules import HORIZON
from .host_rules import HOSTS, Host
from .job_rules import JOBS
from .ordering import ORDERING
from .programs import Subject
from .schedule import SCHEDULE
from .worker_rules import WORKERS

__all__ = ["HEALTH", "RULES", "judge_app", "judge_host"]


def judge_app(subject: Subject) -> Iterator[Finding]:
    name = subject.app["name"]
    for lane in subject.lanes:
        yield from ORDERING.judge(lane.chain, name, lane.label)
        yield from WORKERS.judge(lane, name, lane.label)
    for rules in (APPS, JOBS, HORIZON, SCHEDULE):
        yield from rules.judge(subject, name, name)


def judge_host(host: Host) -> Iterator[Finding]:
    return HOSTS.judge(host, "", "this host")
