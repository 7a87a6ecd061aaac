"""Jobs that do what a test tells them: see Deeds in tests/host/once-app."""

import json
from collections.abc import Iterable, Mapping

from harness.apps import Apps
from harness.paths import HOST

APP = HOST / "once-app"
FILES = {str(path.relative_to(APP)): path.read_text() for path in APP.rglob("*.php")}


def job(name: str, deeds: str = "", kind: str = "ScriptedJob", **properties: object) -> str:
    """The PHP that makes one."""
    return f"(new App\\Jobs\\{kind}('{name}', '{deeds}', json_decode('{json.dumps(properties)}', true)))"


def dispatch(apps: Apps, app: str, jobs: Iterable[str], connection: str | None = None) -> None:
    route = f"->onConnection('{connection}')" if connection else ""
    apps.php(app, "".join(f"dispatch({each}{route});" for each in jobs))


def open_gates(apps: Apps, app: str, names: Iterable[str]) -> None:
    apps.server.sh(f"cd /srv/{app}/shared/storage; touch {' '.join(f'open-{name}' for name in names)}")


def failed(apps: Apps, app: str) -> dict[str, str]:
    """The start of each failed job's exception, by the job's name, which must be there once."""
    name = "unserialize(json_decode($row->payload)->data->command)->id"
    rows = f"array_map(fn ($row) => [{name}, substr($row->exception, 0, 200)], app('queue.failer')->all())"
    found = json.loads(apps.php(app, f"echo json_encode({rows});"))
    assert len(found) == len(dict(found)), found
    return dict(found)


def wait_until_empty(apps: Apps, app: str, connection: str = "", timeout: int = 120) -> None:
    """Nothing waits, is delayed or is reserved, so nothing can run again."""
    size = f"app('queue')->connection('{connection}' ?: null)->size()"
    wait = f"for ($until = time() + {timeout}; {size} && time() < $until;) usleep(200000); echo {size};"
    assert apps.php(app, wait) == "0", f"The queue of {app} still holds jobs.\n{apps.describe(app)}"


def stories(apps: Apps, app: str, names: Iterable[str] | Mapping[str, object]) -> dict[str, str]:
    """What each job has recorded, as one text, without its waits for the test."""
    ledger = apps.server.ledger(app)
    return {name: " ".join(event for event in ledger.events(name) if event != "gate") for name in names}
