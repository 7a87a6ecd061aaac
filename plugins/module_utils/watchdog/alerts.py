"""When to tell someone of an app's faults, and of their end. This is pure."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..model.finding import Finding
from ..model.health import QueueHealth

CONFIRM = 8  # seconds that a fault must last, or come back within FORGET, before it is told
CONFIRM_DEPLOY = 35  # without a break, for what any deploy causes for a while
FORGET = 120
QUIET = 30  # seconds without a fault before it is over
QUIET_AFTER_RELAPSE = 600
TOGETHER = 20
BACKLOGS_TOGETHER = 45  # queues are seen only when the app is booted, so less often than processes
AFTERMATH = 65  # seconds after a fault in which what it caused may still be clearing
SOON = 300  # a fault that starts this soon after its possible cause is taken for an effect

DEPLOY_FAULTS = ("old-release", "code-changed", "maintenance-mode", "boot-failed", "path-vanished", "release-refused")
OUTAGES = ("store-unreachable", "store-unwritable", "queue-unreadable", "polls-failing")
CAUSES = (*OUTAGES, "disk-full", "table-missing", "service-down", "boot-failed", "user-missing")
CRASHES = ("process-flapping", "horizon-idle", "worker-hung", "store-wait", "attempt-open", "polls-failing")
TASK_FAULTS = ("task-failed", "task-missed", "task-blocked", "task-invalid")
OUTAGE_EFFECTS = (*CRASHES, "scheduler-silent", *TASK_FAULTS, "jobs-failing", "class-failing", "evidence-missing")
IDLE = ("worker-hung", "horizon-idle", "polls-failing", "maintenance-mode", "queue-paused")
STOPPAGES = ("process-down", "process-flapping", *IDLE)
BACKLOGS = ("queue-waiting", "queue-backlog")
# Faults that cause only these, and hide nothing else.
ONLY_EFFECTS = {
    "class-failing": ("jobs-failing",),
    "schedule-unloadable": ("scheduler-silent",),
    "check-failed": ("evidence-missing",),
    "manifest-damaged": ("evidence-missing", "check-failed"),
    "records-full": ("evidence-missing", "history-stale"),
}
# Faults that are news after anything but these. So each failing class and task is told.
ONLY_CAUSES = {
    "class-failing": (*OUTAGES, "disk-full", "table-missing"),
    **dict.fromkeys(TASK_FAULTS, (*OUTAGES, "disk-full", "table-missing")),
    "manifest-damaged": ("disk-full",),
    "records-full": ("disk-full",),
}


def fault_of(finding: Finding) -> str:
    """What tells one fault from another: its rule, and its program or queue."""
    return " ".join([finding.id, finding.program, *finding.names[-1:]]).strip()


def rule_of(fault: str) -> str:
    return fault.partition(" ")[0]


def _program_of(fault: str) -> str:
    return fault.partition(" ")[2].partition(" ")[0]


def _comes_with_deploys(fault: str) -> bool:
    """That such a fault comes back says only that there was another deploy."""
    return rule_of(fault) in DEPLOY_FAULTS


def without_backlogs_of_stoppages(errors: list[Finding], queues: list[QueueHealth]) -> list[Finding]:
    """That jobs wait is no news in a queue of which every program is known to stand still."""

    def is_explained(backlog: Finding) -> bool:
        own = (queue for queue in queues if f"{queue['connection']}:{queue['name']}" in backlog.names)
        programs = {program for queue in own for program in queue["programs"]}
        stopped = {
            each.program
            for each in errors
            if each.id in STOPPAGES and (not each.names or set(each.names) == set(backlog.names))
        }
        return bool(programs) and (programs <= stopped or "" in stopped)  # "": the whole app, or this very queue

    return [each for each in errors if each.id not in BACKLOGS or not is_explained(each)]


@dataclass
class AlertState:
    """One app's. Faults are as `fault_of` names them. Times are on the wall clock, as this outlasts a reboot."""

    seen: dict[str, list[float]] = field(default_factory=dict)  # when each fault was first and last seen
    told: list[str] = field(default_factory=list)  # since the app was last well
    last_told: list[str] = field(default_factory=list)  # before that
    recovered: float = 0
    relapsed: bool = False  # the same fault came back soon, so its end is believed less readily

    def observe(self, faults: Collection[str], now: float) -> None:
        """`faults`: the errors that a check has found. One that ended long ago is news again, whatever else is open."""
        if faults and any(fault in self.told and now - self.seen[fault][1] <= FORGET for fault in faults):
            self.told = [fault for fault in self.told if now - self.seen[fault][1] <= QUIET_AFTER_RELAPSE]
        self.seen = {
            fault: at
            for fault, at in self.seen.items()
            if fault in self.told or (now - at[1] <= FORGET and (fault in faults or not _comes_with_deploys(fault)))
        }
        for fault in faults:
            self.seen[fault] = [self.seen.get(fault, [now])[0], now]

    def after_silence(self, faults: Collection[str], ended: float) -> None:
        """A fault that has outlasted a silence is news again. None is observed during one."""
        self.told = [fault for fault in self.told if fault not in faults or self.seen[fault][1] >= ended]

    def untold(self, faults: Collection[str]) -> list[str]:
        """Those that are news."""
        return [
            fault
            for fault in faults
            if fault not in self.told and not any(self._explains(told, fault) for told in self.told)
        ]

    def is_due(self, faults: Collection[str], now: float) -> bool:
        return any(
            now - self.seen[fault][0] >= (CONFIRM_DEPLOY if _comes_with_deploys(fault) else CONFIRM)
            for fault in self.untold(faults)
        )

    def tell(self, faults: Collection[str], now: float) -> None:
        self.relapsed |= not self.told and now - self.recovered < QUIET_AFTER_RELAPSE and self._is_repeat(faults)
        self.told = sorted({*self.told, *faults})

    def is_over(self, now: float) -> bool:
        last = max((times[1] for times in self.seen.values()), default=0)
        return bool(self.told) and now - last >= (QUIET_AFTER_RELAPSE if self.relapsed else QUIET)

    def recover(self, now: float) -> None:
        self.last_told, self.told, self.seen, self.recovered, self.relapsed = self.told, [], {}, now, False

    def _is_repeat(self, faults: Collection[str]) -> bool:
        return not set(faults).isdisjoint(self.last_told)

    def _explains(self, told: str, fault: str) -> bool:
        """Whether a fault is an effect of one that was told, or a part of it."""
        cause, effect = rule_of(told), rule_of(fault)
        (began, ended), (first, latest) = self.seen[told], self.seen[fault]
        if latest - ended >= AFTERMATH or cause not in ONLY_CAUSES.get(effect, (cause,)):
            return False
        if effect in BACKLOGS and ended < latest and cause in (*CAUSES, *STOPPAGES):
            return True
        if cause in OUTAGES and effect in OUTAGE_EFFECTS:
            return True
        apart = cause != effect and len({_program_of(told), _program_of(fault)} - {""}) > 1
        if (cause in CAUSES and not apart) or effect in ONLY_EFFECTS.get(cause, ()):
            return first - began <= SOON
        return cause == effect and first - began <= (BACKLOGS_TOGETHER if cause in BACKLOGS else TOGETHER)


class News(NamedTuple):
    broken: list[str]  # apps
    recovered: dict[str, list[str]]  # apps, with the faults that they had


def decide(states: Mapping[str, AlertState], faults: Mapping[str, Collection[str]], now: float) -> News:
    """Apps that break together are told of together, and so are those that recover within moments of each other."""
    for app, state in states.items():
        state.observe(faults[app], now)
    due = any(state.is_due(faults[app], now) for app, state in states.items())
    broken = [app for app, state in states.items() if due and state.untold(faults[app])]
    for app in broken:
        states[app].tell(faults[app], now)
    over = [app for app, state in states.items() if state.is_over(now)]
    nearly = [app for app, state in states.items() if not faults[app] and state.is_over(now + TOGETHER)]
    recovered = {app: list(map(rule_of, states[app].told)) for app in over if set(nearly) <= set(over)}
    for app in recovered:
        states[app].recover(now)
    return News(broken, recovered)
