"""Failures that are told to the operator."""

from __future__ import annotations


def cause_of(error: Exception) -> str:
    """The class and the place of an unforeseen error. Its message could quote a secret."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror} at {error.filename}" if error.filename else error.strerror
    place, trace = "", error.__traceback__
    while trace:
        place = f" at {trace.tb_frame.f_code.co_filename.rpartition('/')[2]}:{trace.tb_lineno}"
        trace = trace.tb_next
    return type(error).__name__ + place


class StokerError(Exception):
    """A failure whose text is meant for the operator and holds no secret."""


class BadValue(Exception):
    """Its text completes a sentence that starts with the value's path."""
