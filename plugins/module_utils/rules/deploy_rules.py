"""Rules about deploys that call nothing."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.following import is_refused
from .health_rules import HEALTH, Running
from .register import ERROR, WARNING, Problem
from .release_rules import RELEASES
from .resolve import ResolvedApp


@HEALTH.rule("release-refused", ERROR)
def release_refused(running: Running) -> Iterator[Problem]:
    verdict = running.seen["verdicts"].get(running.resolved.app["name"])
    if not verdict or not is_refused(verdict):
        return
    if running.resolved.release not in (None, verdict["release"]):
        return  # the link has moved on
    releases = sorted({row["release"] for row in running.processes if row["release"]})
    now = f"Workers go on with what they loaded from {', '.join(releases)}" if releases else "No worker runs"
    then = f"starts in {verdict['start_in']}" if verdict["start_in"] else "waits, and takes no job"
    yield Problem(
        f"{verdict['release']} is not rolled out: {' '.join(verdict['refusals'])}",
        f"{now}. One that has to start {then}.",
        "Fix that, or go back to the old code. Either is taken up with no further step.",
    )


@RELEASES.rule("vendor-incomplete", ERROR)
def vendor_incomplete(resolved: ResolvedApp) -> Iterator[Problem]:
    found = resolved.found
    if found and found.get("missing_packages") and (resolved.app["follow_deploys"] or found.get("upcoming")):
        yield Problem(
            f"vendor lacks {found['missing_packages']} of the packages in composer.lock, or has another version.",
            "A job that needs one of them would fail.",
            "Run `composer install` in the release.",
        )


@RELEASES.rule("config-cache-stale", WARNING, advisory=True)
def config_cache_stale(resolved: ResolvedApp) -> Iterator[Problem]:
    if resolved.boot.get("config_stale"):
        yield Problem(
            ".env is newer than the cached config.",
            "The app does not read .env while its config is cached, so a new worker has the old values too.",
            "Run `php artisan config:cache`.",
        )


@HEALTH.rule("config-cache-stale", WARNING, advisory=True)
def config_cache_stale_while_running(running: Running) -> Iterator[Problem]:
    yield from config_cache_stale(running.resolved)
