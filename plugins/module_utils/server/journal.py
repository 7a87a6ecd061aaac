"""What a change replaced, kept on disk until it is proved, so that a later run can finish or undo it."""

from __future__ import annotations

import glob
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .. import layout
from ..model import File
from . import files

SUFFIX = ".unfinished"


@dataclass
class Journal:
    app: str
    previous: dict[str, File | None] = field(default_factory=dict)
    programs: list[str] = field(default_factory=list)  # each that the app has or had
    adopted: dict[str, list[str]] = field(default_factory=dict)  # hand-written group -> processes

    @classmethod
    def open(cls, app: str) -> Journal:
        file = files.read(_path(app))
        return cls(**json.loads(file["text"])) if file else cls(app)

    def record(self, wanted: dict[str, File | None]) -> None:
        """Note the files about to change. What an unfinished run noted is older, and stays."""
        for path, file in wanted.items():
            if (old := files.read(path)) != file:
                self.previous.setdefault(path, old)
        files.write({"path": _path(self.app), "text": json.dumps(asdict(self)), "mode": 0o600, "owner": "root"})

    def close(self) -> None:
        Path(_path(self.app)).unlink(missing_ok=True)


def _path(app: str) -> str:
    return f"{layout.MANIFESTS}/{app}{SUFFIX}"


def unfinished() -> list[str]:
    return sorted(os.path.basename(path).removesuffix(SUFFIX) for path in glob.glob(_path("*")))
