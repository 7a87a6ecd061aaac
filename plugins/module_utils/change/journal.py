"""What a change replaced, kept on disk until it is verified, so that a later run can finish or undo it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..host import files
from ..model import paths
from ..model.file import File


@dataclass
class Journal:
    app: str
    previous: dict[str, File | None] = field(default_factory=dict)
    programs: list[str] = field(default_factory=list)  # each that the app has or had
    adopted: dict[str, list[str]] = field(default_factory=dict)  # hand-written group -> processes

    @classmethod
    def open(cls, app: str) -> Journal:
        file = files.read(paths.journal_file(app))
        return cls(**json.loads(file["text"])) if file else cls(app)

    def record(self, wanted: dict[str, File | None]) -> File:
        """Note the files about to change. What an unfinished run noted is older, and stays."""
        for path, file in wanted.items():
            if (old := files.read(path)) != file:
                self.previous.setdefault(path, old)
        return {"path": paths.journal_file(self.app), "text": json.dumps(asdict(self)), "mode": 0o600, "owner": "root"}

    def previous_file(self, path: str) -> File | None:
        return self.previous.get(path, files.read(path))

    def previous_text(self, path: str) -> str | None:
        file = self.previous_file(path)
        return file["text"] if file else None

    def close(self) -> None:
        Path(paths.journal_file(self.app)).unlink(missing_ok=True)
