"""What the audit prints of its verdicts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...module_utils.judge.findings import UNKNOWN
from .verdicts import FAIL, PASS, Verdict


def tally(verdicts: list[Verdict]) -> str:
    counts = Counter(verdict.verdict for verdict in verdicts)
    return ", ".join(f"{counts[name]} {name}" for name in (FAIL, UNKNOWN, PASS))


def lines(verdicts: list[Verdict]) -> Iterator[str]:
    """A finding that several programs have in the very same words is spelt out once."""
    told = set()
    for verdict in verdicts:
        yield f"{verdict.verdict}: {verdict.name} ({verdict.file}:{verdict.line})"
        repeated = []
        for note in verdict.findings:
            place = f"line {note.line}" if note.file == verdict.file else f"{note.file}:{note.line}"
            if (words := (note.id, note.what, note.fix)) in told:
                repeated.append(f"{note.id} ({place})")
            else:
                told.add(words)
                yield from (f"  {note.severity}: {place}: {note.what}", f"    {note.harm}")
                yield f"    {note.fix}  [{note.id}]"
        if repeated:
            yield f"  as above: {', '.join(repeated)}"
