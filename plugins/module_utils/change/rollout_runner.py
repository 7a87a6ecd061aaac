"""Step all of a run's rollouts together, through a restart of Supervisor too, and say how things stand at the end."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator

from ..host import edits, files, incidents, masking, rollouts, system, tasks
from ..host.config import Config
from ..host.supervisord import SHUTDOWN_LOCK, Supervisord, SupervisordDown
from ..model import paths
from ..model.activity import running_jobs
from ..model.change import Change, Failure, Operation, Outcome, RunState, failure_of, outcome, replaces_all
from ..model.errors import StokerError
from ..model.lifecycle import IncidentKind
from ..model.program import groups_of
from ..model.program_conf import UPDATED_KEYS
from ..model.record import describe
from ..model.tasks import SHUTDOWN_LIMIT
from . import removal, runtime_journal
from .host import Snapshot
from .live_host import LiveHost
from .rollout import Rollout
from .transaction import Direction, Transaction
from .writing import explain_os_error

SUPERVISORD_START = 30
MOST_RESTARTS = 10
KILLS = (IncidentKind.JOB_KILLED, IncidentKind.POLL_KILLED, IncidentKind.MEMORY_KILLED, IncidentKind.DIED)


class RolloutRunner:
    def __init__(
        self, change: Change, transactions: list[Transaction], config: Config, tell: Callable[[Outcome], None]
    ) -> None:
        self.change, self.transactions, self.config, self.tell = change, transactions, config, tell
        self.supervisord = Supervisord(config)
        self.host = LiveHost(self.supervisord, [each.name for each in transactions])
        self.waiting: list[str] = []
        self.pid, self.began = 0, 0.0
        self.announced: set[tuple[str, str]] | None = None

    def roll_out(self) -> Outcome:
        only_removes = all(app["operation"] == Operation.REMOVE for app in self.change["apps"])
        idle = only_removes and "supervisor" not in self.change["services"] and not self.supervisord.answers()
        accident: list[Failure] = []
        for each in (each for each in self.transactions if not replaces_all(each.change)):
            edits.note_updated(each.name, each.wanted, UPDATED_KEYS)
        try:
            if not idle:
                self._through_restarts()
            self._finish(None if idle else self.supervisord)
        except (StokerError, OSError) as error:
            accident = self._after_accident(error)
        finally:
            rollouts.announce([])
        notes = [note for each in self.transactions for note in each.notes] + self.waiting
        return outcome(RunState.DONE, notes, [*(f for each in self.transactions for f in each.failures), *accident])

    def _finish(self, supervisord: Supervisord | None) -> None:
        if self.transactions:
            runtime_journal.close()
        for transaction in self.transactions:
            _note_written(transaction)
            transaction.finish(supervisord)

    def kills(self, since: float) -> list[str]:
        """What was killed in this run's apps while it went on."""
        found = [
            each
            for transaction in self.transactions
            for each in [*transaction.last_incidents, *incidents.read(transaction.name)]
        ]
        named = [describe(each) for each in found if each["kind"] in KILLS and each["time"] >= since]
        return named + self.host.killed(self.config)

    def _through_restarts(self) -> None:
        """A rollout goes only by what it sees, so after a restart of Supervisor new ones carry on."""
        for attempt in itertools.count(1):
            self._connect()
            try:
                self._begin(self.transactions)
                self._step_until_done()
                return
            except SupervisordDown:
                if attempt == MOST_RESTARTS:
                    raise

    def _connect(self) -> None:
        is_there = not files.is_locked(SHUTDOWN_LOCK) and self.supervisord.answers()
        self.tell(outcome(RunState.WORKING, [] if is_there else ["Supervisor is starting or stopping"]))
        deadline = time.monotonic() + SUPERVISORD_START
        while (stopping := files.is_locked(SHUTDOWN_LOCK)) or not self.supervisord.answers():
            if stopping:
                deadline = time.monotonic() + SUPERVISORD_START
            elif time.monotonic() > deadline:
                raise StokerError("Supervisor does not answer. See `supervisorctl status` and /var/log/supervisor.")
            time.sleep(0.02)
        self.pid = self.supervisord.pid()
        self.supervisord.raise_descriptors()

    def _begin(self, transactions: list[Transaction]) -> None:
        with files.locked("config"):
            stale = self.supervisord.reread()
        for name in () if system.has_systemd() else paths.OWN_SERVICES.keys() & self.change["services"]:
            if os.path.exists(paths.program_file(name)):
                self.supervisord.ensure(name)
            else:  # the runtime that was restored has none
                removal.unload(self.supervisord, name)
        snapshot = self.host.look()
        self.began = self.began or snapshot.now
        for transaction in transactions:
            transaction.begin(stale, self.host, snapshot)
        self._announce()

    def _announce(self) -> None:
        """The monitor takes what a rollout causes for no fault."""
        changing = {
            (transaction.name, paths.program_of_group(rollout.goal.name))
            for transaction in self.transactions
            for rollout in transaction.rollouts
            if not rollout.done
        }
        if changing != self.announced:
            self.announced = changing
            rollouts.announce(changing)

    def _step_until_done(self) -> None:
        while True:
            began, snapshot = time.monotonic(), self.host.look()
            if files.is_locked(SHUTDOWN_LOCK) or self.supervisord.pid() != self.pid:
                raise SupervisordDown("Supervisor keeps restarting.")
            for transaction in self.transactions:
                transaction.step(snapshot)
            self._announce()
            if self._take_runtime_back():
                self._begin(self.transactions)
            elif failed := [transaction for transaction in self.transactions if transaction.must_go_back]:
                self._go_back(failed)
                self._begin(failed)
            elif self._may_end(snapshot):
                return
            self.host.pause(time.monotonic() - began)

    def _take_runtime_back(self) -> bool:
        """A new launcher or guard may be why a worker fails. All the run's apps were written for it, so all go back."""
        if not any(each.failures for each in self.transactions) or not os.path.exists(paths.RUNTIME_JOURNAL):
            return False
        with files.locked("config"):
            if not (old := runtime_journal.previous(self.transactions)):
                runtime_journal.close()
                return False
            for transaction in (each for each in self.transactions if each.direction == Direction.FORWARD):
                transaction.go_back()
            runtime_journal.restore(old)
        self.transactions[-1].failures.append(failure_of("The previous launcher, guard and watchdog were restored."))
        return True

    def _go_back(self, transactions: list[Transaction]) -> None:
        with files.locked("config"):
            for transaction in transactions:
                transaction.go_back()

    def _may_end(self, snapshot: Snapshot) -> bool:
        every = [rollout for transaction in self.transactions for rollout in transaction.rollouts]
        running = [line for each in self.transactions for line in _tasks_of_old_name(each, snapshot.now - self.began)]
        self.waiting = [line for rollout in every for line in _waits(rollout, snapshot)] + running
        only_jobs = all(rollout.waits_only_for_jobs(snapshot.now) for rollout in every)
        calm = only_jobs and not any(transaction.failures for transaction in self.transactions)
        self.tell(outcome(RunState.WAITING_FOR_JOBS if calm else RunState.WORKING, self.waiting))
        may_leave = only_jobs and not self.change["wait"]
        is_done = all(rollout.done or (may_leave and rollout.finishes_by_itself) for rollout in every)
        return is_done and (may_leave or not running)

    def _after_accident(self, error: StokerError | OSError) -> list[Failure]:
        """Go back as far as the server allows. If that is not all the way, say what runs now."""
        failure = failure_of(explain_os_error(error) if isinstance(error, OSError) else str(error))
        self.waiting = []
        with contextlib.suppress(StokerError, OSError):
            self._go_back([transaction for transaction in self.transactions if transaction.can_go_back])
            if self.supervisord.answers():
                self._through_restarts()
                self._finish(self.supervisord)
        failure["details"] += [line for transaction in self.transactions for line in self._state_of(transaction)]
        return [failure]

    def _state_of(self, transaction: Transaction) -> Iterator[str]:
        name = transaction.name
        if transaction.can_go_back:
            yield f"{name}: the new config is on disk, is not verified and could not be undone."
        try:
            processes, stale = self.supervisord.processes(), self.supervisord.reread()
        except StokerError:
            yield f"{name}: Supervisor does not answer. Start it, and try again."
            return
        for program in transaction.journal.programs:
            states = Counter(each["state"] for each in processes if paths.replaced_by(each["group"]) == program)
            counts = ", ".join(f"{count} {state}" for state, count in states.items()) or "not loaded"
            settings = "other settings than" if program in stale else "the settings of"
            yield f"{program}: {counts}, with {settings} its file."
        if os.path.exists(paths.journal_file(name)):
            yield f"{name}: run site again, with the config that you want, to complete or undo this."


def _note_written(transaction: Transaction) -> None:
    """After a change that went back, the files are those that were noted before."""
    if (manifest := transaction.change["manifest"]) and transaction.direction == Direction.FORWARD:
        edits.note_written(transaction.name, groups_of(manifest["programs"].values()))


def _tasks_of_old_name(transaction: Transaction, waited: float) -> Iterator[str]:
    """Their records go with that name. No drain or reboot would then wait for them, and nothing free their mutexes."""
    is_renamed = transaction.change["operation"] == Operation.REMOVE and len(transaction.partners) > 1
    if is_renamed and transaction.direction == Direction.FORWARD and waited < SHUTDOWN_LIMIT:
        for name in tasks.running(transaction.name):
            yield f"{transaction.name}: {masking.scrub(name, transaction.hidden)} still runs ({waited:.0f} s)"


def _waits(rollout: Rollout, snapshot: Snapshot) -> Iterator[str]:
    for process in rollout.busy:
        jobs = "".join(f"{job}, " for job in running_jobs(snapshot.activity(process)))
        waited = snapshot.now - rollout.began
        yield f"{process['group']}:{process['name']} (pid {process['pid']}) is finishing its job ({jobs}{waited:.0f} s)"
    if rollout.starting and not rollout.busy and not rollout.done:
        yield f"{rollout.goal.name} is starting"
