"""Checks what the soak's jobs have left in the database and the cache, once the queues are empty. Pure."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.ledger import Ledger


@dataclass(frozen=True)
class Remains:
    """The answer of `artisan soak:remains`."""

    rows: Sequence[str]
    locks: Sequence[str]
    failed: Sequence[str]
    batches: Sequence[Mapping[str, object]]

    def faults(self, ledger: Ledger) -> list[str]:
        failed = [f"failed_jobs holds {each}" for each in self.failed]
        return [*self._rows(ledger), *self._locks(ledger), *self._batches(ledger), *failed]

    def _rows(self, ledger: Ledger) -> Iterator[str]:
        for job in sorted(set(ledger.ids("end")) - set(self.rows)):
            yield f"{job} ended, but its row was not kept"
        for row in self.rows:
            if row.endswith(".uncommitted"):
                yield f"the row {row} was kept, though its job never committed it"

    def _locks(self, ledger: Ledger) -> Iterator[str]:
        """An outage can stop the load between taking a unique lock and pushing its job. No worker can free that."""
        started = set(ledger.ids("start"))
        for lock in self.locks:
            if "laravel_unique_job" not in lock or any(lock.endswith(job) for job in started):
                yield f"the lock {lock} stayed behind"

    def _batches(self, ledger: Ledger) -> Iterator[str]:
        members = Counter(job.partition(".")[0] for job in set(ledger.ids("end")))
        calls = Counter((entry.id, entry.event) for entry in ledger)
        rows = {row["name"]: row for row in self.batches}
        for batch in ledger.ids("batch"):
            for callback in ("then", "finally"):
                if calls[batch, callback] != 1:
                    yield f"{batch} called `{callback}` {calls[batch, callback]} times"
            row = rows.get(batch, {})
            counts = [row.get(f"{name}_jobs") for name in ("total", "pending", "failed")]
            if counts != [members[batch], 0, 0] or not row["finished_at"]:
                yield f"{batch} is recorded as {row}, after {members[batch]} members ended"
