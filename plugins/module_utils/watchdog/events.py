"""The lines that an app's guards leave for the watchdog, on what they have had to set right."""

from __future__ import annotations

from ..host.records import RecordFolder
from ..model import format2
from ..model.lifecycle import IncidentKind
from ..model.record import MOST_EVENT_BYTES, checked
from .notes import Notes

MOST_EVENTS = 5000
EVENTS, EVENTS_TO_READ = "events", "events.read"
EVENT_FIELDS = {"kind": IncidentKind, "process": str, "supervisor": str, "job": str, "limit": float}
GUARDS_EVENTS = (
    IncidentKind.EXTENDED,
    IncidentKind.NOT_EXTENDED,
    IncidentKind.TRANSACTION_ROLLED_BACK,
    IncidentKind.TRANSACTION_ENDED,
)


def read_events(folder: RecordFolder, names: list[str], notes: Notes) -> None:
    """The file is moved away one tick before it is read, so that no line is written after that."""
    if EVENTS_TO_READ in names:
        data = folder.read(EVENTS_TO_READ, MOST_EVENT_BYTES)
        if format2.MARK in data and format2.SPOOL in names:
            return  # until the historian has taken the last such file
        for line in data.splitlines()[:MOST_EVENTS]:
            if (event := checked(line, EVENT_FIELDS)) and event["kind"] in GUARDS_EVENTS:
                notes.add(event["kind"], event, event["limit"])
        if format2.MARK in data:
            folder.rename(EVENTS_TO_READ, format2.SPOOL)
        folder.remove(EVENTS_TO_READ)
    if EVENTS in names:
        folder.rename(EVENTS, EVENTS_TO_READ)
