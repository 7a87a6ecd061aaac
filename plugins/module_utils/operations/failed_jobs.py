"""List, retry, forget or prune failed jobs. Each app does it itself, as its user."""

from __future__ import annotations

import os
import time
from typing import Any, cast

from ..host import files, masking
from ..host.config import load
from ..host.php import runtime
from ..model.errors import StokerError
from ..model.search import nearest_class
from ..plan.failed_jobs import FailedJobsVerb, Filter, Found, Tally, exact, once_each, queue_keys_of, refuse_unclear
from ..plan.selection import Target, deployed, is_named
from .installed import choose, installed, script
from .jobs import first_releases

GRACE = 60  # the script stops by itself at its time limit, between two jobs
SHOWN = 160


def act(verb: FailedJobsVerb, target: Target, wanted: Filter, seconds: int = 300) -> dict[str, Tally]:
    """On one host. A caller that has several finds on each, and then has one of them change each store."""
    stores = once_each(find(target, wanted, 0, seconds))
    refuse_unclear(wanted.get("ids") or [], stores, changing=True)
    return change(verb, [found for found in stores if found["count"]], seconds)


def find(target: Target, wanted: Filter, limit: int, seconds: int = 300) -> list[Found]:
    """What matches in each app, with the newest `limit` jobs and, unless that is 0, the groups."""
    matching = exact(wanted, time.time())
    found = installed(target, "config" if any(choose(target, files.manifests()).values()) else None)
    stores = []
    for resolved in deployed(found.apps, is_named(target)):
        name, programs = resolved.app["name"], found.chosen[resolved.app["name"]]
        keys = queue_keys_of(resolved, programs) if programs else None
        own = {**matching, "queue_keys": keys}
        answer = _ask(name, {"action": "find", "limit": limit, "seconds": seconds, "filter": own})
        began = first_releases(name, [group["uuid"] for group in answer["groups"] if group["uuid"]])
        stores.append(cast(Found, {**answer, "host": "", "app": name, "filter": own, "began": began}))
    return stores


def change(verb: FailedJobsVerb, stores: list[Found], seconds: int) -> dict[str, Tally]:
    """By app. A job that has failed since `find` is left alone."""
    asked = {"action": verb, "seconds": seconds}
    return {
        each["app"]: _ask(each["app"], asked | {"filter": each["filter"], "last": each["last"], "count": each["count"]})
        for each in stores
    }


def _ask(name: str, asked: dict[str, Any]) -> Any:
    manifest = files.manifest(name)
    php = manifest and runtime(manifest["app"], os.path.realpath(manifest["app"]["path"]), load().environment)
    if not manifest or not php:
        raise StokerError(f"{name} cannot be run on this host. `queue-workers validate` or that playbook tells why.")
    finding = asked["action"] == "find"
    answer = php.ask(script("failed_jobs"), asked, asked["seconds"] + (0 if finding else GRACE))
    result: dict[str, Any] | None = answer.get("found" if finding else "outcome")
    if result is None:
        raise StokerError(
            f"{name}: the failed jobs cannot be {'read' if finding else 'changed'}: {answer.get('error')}.\n"
            "`queue-workers status` or that playbook tells whether the app boots and its stores answer."
        )
    return _shown(result, asked["filter"]["job"], masking.secrets(manifest["app"])) if finding else result


def _shown(found: dict[str, Any], wanted: str | None, hidden: list[str]) -> dict[str, Any]:
    others = found.pop("other_classes")
    similar = nearest_class(wanted, others) if wanted and not found["classes"] else None
    for each in found["jobs"] + found["groups"]:
        each.update({key: masking.scrub(each[key], hidden)[:SHOWN] for key in ("job", "exception")})
    classes = [masking.scrub(job, hidden) for job in found["classes"]]
    return {**found, "classes": classes, "similar": similar and masking.scrub(similar, hidden)}
