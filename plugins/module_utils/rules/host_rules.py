"""Rules about a server: what else is on it, and whether the apps fit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..model import paths
from ..model.finding import Scope
from ..model.program import DesiredState
from ..model.survey import ForeignProgram, Survey
from .config_advice import config_advice
from .register import ERROR, WARNING, Problem, RuleSet
from .resolve import ResolvedApp
from .rivals import replaced, rivals
from .schedule import wanted_commands
from .sizing import memory_needed


@dataclass
class Host:
    survey: Survey
    resolved_apps: list[ResolvedApp]
    leaving: list[str]  # apps that this run removes
    reserve: int
    listed: list[str] = field(default_factory=list)  # every app of the variables, also outside this run


HOSTS = RuleSet[Host]()
MOST_SIGNS = 5
SHARED_FILES = (
    *(paths.DROP_IN, paths.LAUNCHER, paths.DRAIN, paths.unit_file(paths.DRAIN_UNIT), paths.COMMAND, paths.COMPLETION),
    *(form(name) for name in paths.OWN_SERVICES for form in (paths.program_file, paths.unit_file)),
)


def adopted(survey: Survey, resolved: ResolvedApp) -> list[ForeignProgram]:
    return replaced(survey, resolved) if resolved.app["adopt"] else []


@HOSTS.rule("system-unsupported", ERROR, ignorable=False)
def system_unsupported(host: Host) -> Iterator[Problem]:
    if not host.survey["supported"]:
        yield Problem(
            f"{host.survey['system']} is not supported.",
            "Its packages, paths and services may differ from those that the collection manages.",
            "Use Ubuntu 22.04, Debian 12 or a later release, or a system that derives from one.",
        )


@HOSTS.rule("supervisor-foreign", ERROR)
def supervisor_foreign(host: Host) -> Iterator[Problem]:
    signs = host.survey["supervisor"]["others"]
    if signs and host.survey["supported"] and (host.resolved_apps or not host.leaving):
        app = host.resolved_apps[0].app["name"] if host.resolved_apps else ""
        yield Problem(
            f"a Supervisor that is not the system's package is here, as from pip: {'; '.join(signs[:MOST_SIGNS])}.",
            "The package would start a second daemon beside it, or would never start.",
            f"Move its programs to {paths.PROGRAMS}/*.conf, stop it, disable and delete its service, remove its "
            "supervisord.conf, and run `pip uninstall supervisor`. Then run this again, which starts those programs."
            + (f" If two daemons are meant, ignore this finding on the app '{app}'." if app else ""),
            Scope(app, "this host"),
        )


@HOSTS.rule("supervisor-config", ERROR, ignorable=False)
def supervisor_config(host: Host) -> Iterator[Problem]:
    rewritten = {*host.leaving, *host.survey["unprepared"], *(resolved.app["name"] for resolved in host.resolved_apps)}
    owners = {path: file["app"] for path, file in host.survey["files"].items()}
    for broken in host.survey["supervisor"]["broken"]:
        if owners.get(broken["file"]) not in rewritten:
            yield Problem(
                f"Supervisor cannot load {broken['file']}: {broken['problem']}.",
                "It can take no change now, and at the next boot no program would start.",
                config_advice(broken["problem"]),
            )
    if host.resolved_apps and not host.survey["supervisor"]["includes_ours"]:
        yield Problem(
            f"{paths.SUPERVISOR_CONF} does not include {paths.PROGRAMS}/*.conf.",
            "Programs written there would never run.",
            "Add that pattern to files in its [include] section.",
        )


@HOSTS.rule("manifest-damaged", WARNING, ignorable=False, advisory=True)
def manifest_damaged(host: Host) -> Iterator[Problem]:
    for app, files in host.survey.get("damaged", {}).items():
        yield Problem(
            f"{', '.join(files)} {'are' if files[1:] else 'is'} damaged.",
            "The server goes by the app's last good manifest, and without the state that it cannot read."
            if app in host.survey["manifests"]
            else "Its workers go on with no hard timeout or check, and every playbook but site leaves it out.",
            "Run site for this app, which sets that right.",
            Scope(app, app),
        )


@HOSTS.rule("name-clash", ERROR, ignorable=False)
def name_clash(host: Host) -> Iterator[Problem]:
    foreign = host.survey["supervisor"]["foreign"]
    taken = [program for resolved in host.resolved_apps for program in adopted(host.survey, resolved)]
    kept = [program for program in foreign if program not in taken]
    names = {name: program for program in kept for name in (program["name"], program["group"])}
    for resolved in host.resolved_apps:
        app = resolved.app["name"]
        freed = {program["file"] for program in adopted(host.survey, resolved)} - {program["file"] for program in kept}
        wanted = {paths.program_file(program.name): program.name for program in resolved.programs}
        if wanted_commands(resolved):
            wanted.update({paths.commands_file(app): app, paths.script_file(app): app})
        for path, name in wanted.items():
            file = host.survey["files"].get(path)
            if name != app and name in names:
                what = f"{names[name]['file']}, line {names[name]['line']}, already has a program or group '{name}'."
            elif file and file["app"] != app and path not in freed:
                writer = f"belongs to the app '{file['app']}'" if file["app"] else "was not written by the collection"
                what = f"{path} exists and {writer}."
            else:
                continue
            fix = "Set adopt: true on the app to take over its hand-written workers, or choose another name."
            if resolved.app["adopt"]:
                fix = (
                    "adopt takes over only this app's queue workers, and programs that one of its daemons replaces: "
                    "move the rest, or choose another name."
                )
            yield Problem(what, "The collection overwrites nothing that is not its own.", fix, Scope(app, name))


@HOSTS.rule("file-clash", ERROR, ignorable=False)
def file_clash(host: Host) -> Iterator[Problem]:
    for path, file in host.survey["files"].items():
        if not file["ours"] and path in SHARED_FILES:
            yield Problem(
                f"{path} exists and was not written by the collection.",
                "The collection needs that path, and overwrites nothing that is not its own.",
                "Rename that file.",
            )


@HOSTS.rule("unmanaged-program", WARNING)
def unmanaged_program(host: Host) -> Iterator[Problem]:
    for resolved in host.resolved_apps:
        taken = adopted(host.survey, resolved)
        for program in (program for program in rivals(host.survey, resolved) if program not in taken):
            named = f"program '{program['name']}' in {program['file']}"
            fix = "Run the audit playbook, then set adopt: true on the app; or remove that program."
            if not program["daemon"]:
                what, harm = "this app's queues", "It is not checked, and a deploy leaves it on old code."
            else:
                what = f"{program['daemon']['command']}, which one of this app's daemons runs"
                harm = "The two may need the same port or do the same work, and a deploy leaves that one on old code."
                if resolved.app["adopt"]:
                    fix = "To take it over, declare a daemon with the same arguments; or remove that program."
            yield Problem(f"{named} also runs {what}.", harm, fix, resolved.scope)


@HOSTS.rule("redis-queue-shared", WARNING)
def redis_queue_shared(host: Host) -> Iterator[Problem]:
    first: dict[tuple[str, str], ResolvedApp] = {}
    for resolved in host.resolved_apps:
        for queue_key in sorted(
            {queue_key for pool in resolved.pools if pool.driver == "redis" for queue_key in pool.queue_keys}
        ):
            other = first.setdefault(queue_key, resolved)
            if other.app["path"] != resolved.app["path"]:
                yield Problem(
                    f"the app '{other.app['name']}' polls the same Redis queue '{queue_key[1]}'.",
                    "Each would take the other's jobs, and fail them or run them against the wrong data.",
                    "Give each app its own REDIS_PREFIX or REDIS_DB.",
                    resolved.scope,
                )


@HOSTS.rule("memory-host", WARNING)
def memory_host(host: Host) -> Iterator[Problem]:
    shares = {resolved.app["name"]: memory_needed(resolved.programs) for resolved in host.resolved_apps}
    needed, total = sum(shares.values()), host.survey["memory"]
    if needed and needed + host.reserve > total:
        yield Problem(
            f"workers may grow to {needed} MB; with a reserve of {host.reserve} MB that exceeds the host's {total} MB.",
            "The kernel would kill a process, perhaps in the middle of a job.",
            "Lower processes or memory, use processes: auto, or set queue_workers_memory_reserve.",
            Scope(max(shares, key=lambda name: shares[name]), "this host"),
        )


@HOSTS.rule("path-vanished", ERROR, ignorable=False)
def path_vanished(host: Host) -> Iterator[Problem]:
    for resolved in host.resolved_apps:
        app, installed = resolved.app, host.survey["manifests"].get(resolved.app["name"])
        if resolved.release or not installed:
            continue
        runs = any(spec["state"] == DesiredState.RUNNING for spec in installed["programs"].values())
        if runs or app["name"] in host.survey["deployed_at"]:
            before = installed["app"]["path"]
            yield Problem(
                f"{app['path']}/artisan does not exist, and the app was provisioned "
                f"{'there' if before == app['path'] else f'at {before}'}.",
                "Its workers and its scheduler would stop, as if it had never been deployed.",
                "Fix path, or restore the link. To remove the app, set state: absent.",
                resolved.scope,
            )


@HOSTS.rule("app-renamed", ERROR)
def app_renamed(host: Host) -> Iterator[Problem]:
    for resolved in (each for each in host.resolved_apps if each.app["name"] not in host.survey["manifests"]):
        for old in same_folder(host.survey, resolved):
            if old not in (*host.listed, *host.leaving):
                yield Problem(
                    f"the app '{old}' already runs {resolved.app['path']} on this host, and is not in the list.",
                    "Both would run its workers and its scheduler, and deploys would leave one on old code.",
                    f"To rename it, add {{name: {old}, state: absent}} to the list. If both are meant, ignore this.",
                    resolved.scope,
                )


def same_folder(survey: Survey, resolved: ResolvedApp) -> list[str]:
    """The other installed apps that run this app's folder."""
    return [
        name
        for name, manifest in survey["manifests"].items()
        if name != resolved.app["name"]
        and (manifest["app"]["path"] == resolved.app["path"] or survey["deployed_at"].get(name, "") == resolved.release)
    ]


UNLISTED = RuleSet[list[str]]()


@UNLISTED.rule("app-unlisted", WARNING)
def app_unlisted(names: list[str]) -> Iterator[Problem]:
    for name in names:
        yield Problem(
            f"the app '{name}' is on this host, but not in queue_workers_apps.",
            "Its workers go on, and are neither checked nor restarted after a deploy.",
            f"List it again, or remove it with {{name: {name}, state: absent}}.",
        )
