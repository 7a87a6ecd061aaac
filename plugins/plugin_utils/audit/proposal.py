"""The queue_workers_apps that reproduces the hand-written programs, with what is unsafe fixed and marked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from ...module_utils.model import paths
from ...module_utils.model.app import Worker
from ...module_utils.model.audit import Discovery, UnparsedCause, Variable
from ...module_utils.model.program import Kind
from ...module_utils.model.unmanaged import NO_LIMIT, Manager, describe, how_to_retire
from ...module_utils.rules.audited_program import AuditedProgram
from ...module_utils.rules.checks import check_app
from ...module_utils.rules.ordering import Chain
from ...module_utils.rules.register import ERROR, filter_findings
from ...module_utils.rules.resolve import LARAVEL_TIMEOUT, resolve
from ...module_utils.rules.supervised_rules import GRACEFUL
from ..variables.settings import BadVariables, read_settings
from .carrying import command_of, lost_controls, set_controls
from .programs import default_daemon, default_worker
from .vars_text import FIXED, LEFT, TO_DO, Entry, Reference, as_data
from .verdicts import enough_wait

LONGEST_NAME = 28  # with a number after it, an app's name is still that of a possible account
COMMON_FOLDERS = ("current", "html", "public_html", "htdocs", "httpdocs", "www", "var", "srv", "src", "code", "live")
REPLACED_IN_UNITS = re.compile(
    r"Type|User|WorkingDirectory|Environment(File)?|ExecStart(Pre|Post)?|Restart.*|StartLimit.*|Kill.*|SendSIGKILL"
    r"|Timeout.*|Standard.*|Syslog.*"
)
WORKER_KEYS = ("connection", "queue", "processes", "timeout", "stopwaitsecs", "tries", "backoff", "sleep", "max_time")
OPTIONAL_KEYS = ("max_jobs", "memory", "rest", "force", "json")


def propose(programs: list[AuditedProgram], host: Discovery, margin: int) -> list[Entry]:
    """One entry for each app, as `adopt` takes all of an app's programs together."""
    apps: dict[str, list[AuditedProgram]] = {}
    for audited in programs:
        if not audited.found["declared"]:
            apps.setdefault(audited.installation["folder"], []).append(audited)
    managers = {
        audited.installation["folder"]: audited.found["declared"]["app"]
        for audited in programs
        if audited.found["declared"]
    }
    app_names = set(host["managed"])
    new_names: list[str] = []
    entries = []
    for folder, members in apps.items():
        others = [audited.found for other in apps if other != folder for audited in apps[other]]
        taken = {*host["taken"], *new_names, *(each["name"] for each in others)}
        taken.update(filter(None, (paths.program_of(each["location"]["file"]) for each in others)))
        name = _free_app_name(members[0], app_names, taken)
        app_names.add(name)
        taken.add(f"{name}-horizon")
        members.sort(key=_precedence)
        entry = _app(name, members, taken)
        named = [*entry.values.get("workers", []), *entry.values.get("daemons", [])]
        new_names += [f"{name}-{each.values['name']}" for each in named]
        new_names.append(f"{name}-horizon")
        if folder in managers:
            entry.note(None, TO_DO, f"the app '{managers[folder]}' already manages this path. Merge the two entries.")
        for problem in _objections(entry, members, margin):
            entry.note(None, TO_DO, f"site refuses this. {problem}")
        entries.append(entry)
    return entries


def _precedence(audited: AuditedProgram) -> tuple[bool, ...]:
    found = audited.found
    repeated = found["manager"] in (Manager.CRON, Manager.SCHEDULE)
    return not _kept([audited]), found["daemon"], repeated, found["root"], bool(audited.installation["current"])


def _supervised(audited: AuditedProgram) -> bool:
    return audited.found["manager"] == Manager.SUPERVISOR


def remarks(host: Discovery) -> list[str]:
    """What the YAML knows nothing of."""
    moving = (
        f"{TO_DO}: site reads only {paths.SUPERVISOR_CONF}. Move the programs of {host['config']} to "
        f"{paths.PROGRAMS}, run the supervisor service in place of that daemon, and audit again."
    )
    return ([] if host["config"] in (None, paths.SUPERVISOR_CONF) else [moving]) + [
        f"{TO_DO}: fix {entry['location']['file']} and audit again; site refuses a host with a broken file."
        if entry["why"] == UnparsedCause.BROKEN
        else f"{LEFT}: {entry['name']}, which was not understood. It goes on running."
        for entry in host["unparsed"]
    ]


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-_.")[:LONGEST_NAME]


def _free(name: str, used: Callable[[str], bool]) -> str:
    number, candidate = 1, name
    while used(candidate):
        number += 1
        candidate = f"{name}-{number}"
    return candidate


def _path(audited: AuditedProgram) -> str:
    return audited.installation["current"] or audited.installation["path"]


def _free_app_name(audited: AuditedProgram, apps: set[str], taken: set[str]) -> str:
    names = [_slug(part) for part in reversed(_path(audited).split("/")) if part not in COMMON_FOLDERS]
    return _free(next(filter(None, names), "app"), lambda name: name in apps or f"{name}-horizon" in taken)


def _app(name: str, members: list[AuditedProgram], taken: set[str]) -> Entry:
    """The first of the `members` decides what an app has only one of."""
    first = members[0]
    user, php = first.installation["user"], first.installation["php"]
    entry = Entry({"name": name, "path": _path(first), "user": user or "CHANGE-ME"})
    entry.values.update({} if php == "php" else {"php": php})
    entry.values.update({"adopt": True} if any(map(_supervised, members)) else {})
    if not user:
        entry.note("user", TO_DO, "give the app's storage to a non-root account, and name it here.")
    elif any(audited.found["root"] for audited in members):
        entry.note("user", FIXED, "was root. Give this user the files that root has left in storage.")
    if any(audited.installation["current"] for audited in members):
        entry.note("path", FIXED, "was one release.")
    if not first.installation["facts"]["deployed"]:
        entry.note("path", TO_DO, "there is no artisan here. Fix the old program's path, and audit again.")
    kept = _kept(members)
    horizons = [audited for audited in kept if audited.program.kind == Kind.HORIZON]
    for audited in members:
        why = _why_dropped(audited, horizons)
        fate = " Adoption removes it." if _supervised(audited) else ""
        fate = " It stays, unless you declare it." if audited.found["daemon"] else fate
        for text in [f"{why}.{fate}"] if why else _losses(audited, first):
            entry.note(None, LEFT, f"{audited.found['name']}: {text}")
        for text in [] if _supervised(audited) else _retirement(audited):
            entry.note(None, TO_DO, text)
    shared = _shared_environment(horizons[:1] or kept)
    _set_environment(entry, name, shared)
    if horizons:
        _set_horizon(entry, name, horizons[0])
    workers = [
        _worker(name, audited, audited.program.worker, shared, taken) for audited in kept if audited.program.worker
    ]
    if workers or not horizons:
        entry.values["workers"] = workers
    if daemons := [_daemon(name, audited, shared, taken) for audited in kept if audited.found["daemon"]]:
        entry.values["daemons"] = daemons
    return entry


def _label(audited: AuditedProgram) -> str:
    found = audited.found
    if _supervised(audited):
        return f"[program:{found['name']}] in {found['location']['file']}"
    return describe(found["manager"], found["name"], found["location"])


def _retirement(audited: AuditedProgram) -> Iterator[str]:
    """How to end a worker that adoption leaves alone, without cutting a job short."""
    found, unit = audited.found, audited.found["unit"]
    yield f"site leaves {_label(audited)} alone. Once the new workers are up, {how_to_retire(found['manager'], unit)}."
    if not unit:
        return
    if found["parent"] or found["command"] == "queue:listen" or "once" in audited.options:
        yield "stop that unit only while it has no job, as its command does not finish one on a stop signal."
        return
    wait = enough_wait(audited)
    needed = {
        f"TimeoutStopSec={wait}": unit["stop_limit"] < wait,
        "KillMode=mixed": unit["kill_mode"] not in ("mixed", "process"),
        "KillSignal=SIGTERM": unit["kill_signal"] not in GRACEFUL,
    }
    if edits := [edit for edit, missing in needed.items() if missing]:
        name = re.sub(r"@\{.*\}", "@", found["name"])
        yield f"before that, set {' and '.join(edits)} with `systemctl edit {name}`, so that the stop kills no job."


def _kept(programs: list[AuditedProgram]) -> list[AuditedProgram]:
    return [audited for audited in programs if audited.found["autostart"] or audited.found["running"]]


def _why_dropped(audited: AuditedProgram, horizons: list[AuditedProgram]) -> str | None:
    if not _kept([audited]):
        return "it has autostart=false and does not run"
    return "an app has one Horizon" if any(audited is other for other in horizons[1:]) else None


def _losses(audited: AuditedProgram, first: AuditedProgram) -> Iterator[str]:
    found, installation = audited.found, audited.installation
    if not found["root"] and installation["user"] != first.installation["user"]:
        yield f"its user {installation['user']}; an app has one."
    if installation["facts"]["php"] != first.installation["facts"]["php"]:
        yield f"its PHP {installation['php']}; an app has one."
    yield from lost_controls(audited)
    if found["other_commands"]:
        yield f"the other commands that it runs: {', '.join(dict.fromkeys(found['other_commands']))}."
    if found["arguments"]["problems"]:
        yield "the part of its command that is wrong."
    if found["unit"] and (own := [key for key in found["unit"]["settings"] if not REPLACED_IN_UNITS.fullmatch(key)]):
        yield f"{', '.join(own)}."
    if found["unit"] and found["unit"]["unread"]:
        yield f"the variables in {', '.join(found['unit']['unread'])}."
    if not found["autostart"]:
        yield "autostart=false."


def _environment(audited: AuditedProgram) -> dict[str, Variable]:
    chosen = None if audited.found["daemon"] else audited.options.get("env")  # a daemon's command keeps --env
    own: dict[str, Variable] = {"APP_ENV": {"value": chosen, "variant": 0}} if chosen else {}
    variables = {**audited.installation["environment"], **own}
    return {name: variable for name, variable in variables.items() if not name.startswith("SUPERVISOR_")}


def _shared_environment(programs: list[AuditedProgram]) -> dict[str, Variable]:
    """What the app's level gets: Horizon has no environment of its own, so then it is Horizon's."""
    environments = [_environment(audited) for audited in programs] or [{}]
    return {
        name: variable
        for name, variable in environments[0].items()
        if all(other.get(name) == variable for other in environments)
    }


def _set_environment(entry: Entry, app: str, variables: dict[str, Variable]) -> None:
    values: dict[str, str] = {}
    for name, variable in variables.items():
        suffix = f"_{variable['variant'] + 1}" if variable["variant"] else ""
        values[name] = Reference.of(app, name + suffix) if variable["value"] is None else variable["value"]
    if values:
        entry.set("environment", values)


def _set_own_environment(entry: Entry, app: str, audited: AuditedProgram, shared: dict[str, Variable]) -> None:
    own = _environment(audited)
    _set_environment(entry, app, {name: variable for name, variable in own.items() if shared.get(name) != variable})
    if extra := [name for name in shared if name not in own]:
        entry.note(None, TO_DO, f"it now also gets Horizon's {', '.join(extra)}. Check that this suits it.")


def _waits_enough(chain: Chain, timeout: int) -> bool:
    wait = chain.stopwaitsecs.value
    return wait >= chain.stop_needs(timeout) and (not chain.retry_after or wait > chain.retry_after.value)


def _set_horizon(entry: Entry, app: str, audited: AuditedProgram) -> None:
    wait = audited.found["stopwaitsecs"]
    horizon = Entry({} if wait == NO_LIMIT else {"stopwaitsecs": wait})
    if (chosen := audited.options.get("environment")) not in (None, audited.resolved.boot.get("environment")):
        entry.note("horizon", TO_DO, f"in place of --environment, set 'env' => '{chosen}' in config/horizon.php.")
    if not all(_waits_enough(pool.chain, pool.chain.timeout.value) for pool in audited.program.pools):
        horizon.values.clear()
        entry.note("horizon", FIXED, f"stopwaitsecs was {wait}, and is now derived from Horizon's plan.")
    set_controls(horizon, f"{app}_horizon", audited)
    entry.values["horizon"] = horizon if horizon.values else True


def _own_name(audited: AuditedProgram) -> str:
    found = audited.found
    if found["unit"]:
        return re.sub(r"(@\{.*\})?\.service$", "", found["name"])
    return found["name"] if _supervised(audited) else Manager(found["manager"]).value


def _claim_name(app: str, audited: AuditedProgram, taken: set[str]) -> str:
    wanted = _slug(_own_name(audited).removeprefix(f"{app}-")) or audited.noun
    name = _free(wanted, lambda name: f"{app}-{name}" in taken)
    taken.add(f"{app}-{name}")
    return name


def _daemon(app: str, audited: AuditedProgram, shared: dict[str, Variable], taken: set[str]) -> Entry:
    found, name, defaults = audited.found, _claim_name(app, audited, taken), default_daemon()
    entry = Entry({"name": name})
    entry.note(None, "From", f"{_label(audited)}.")
    entry.set("command", command_of(audited, f"{app}_{name}"))
    if found["processes"] != defaults["processes"]:
        entry.values["processes"] = found["processes"]
    if not found["uniform"]:
        entry.note("processes", TO_DO, "its processes had different commands. Declare one daemon for each.")
    if "stopwaitsecs" in found["keys"] or found["stopwaitsecs"] > defaults["stopwaitsecs"]:
        entry.values["stopwaitsecs"] = found["stopwaitsecs"]
    set_controls(entry, f"{app}_{name}", audited)
    _set_own_environment(entry, app, audited, shared)
    return entry


def _worker(app: str, audited: AuditedProgram, given: Worker, shared: dict[str, Variable], taken: set[str]) -> Entry:
    found, name = audited.found, _claim_name(app, audited, taken)
    values: dict[str, Any] = dict(given)
    entry = Entry({"name": name, **{key: values[key] for key in WORKER_KEYS + OPTIONAL_KEYS}})
    entry.note(None, "From", f"{_label(audited)}.")
    if found["command"] != "queue:work" or "once" in audited.options:
        was = "--once" if "once" in audited.options else found["command"]
        entry.note(None, FIXED, f"was {was}, and is a lasting queue:work. max_jobs: 1 gives each job a new process.")
    _fix_settings(entry, audited)
    if found["stopwaitsecs"] == NO_LIMIT:
        entry.values["stopwaitsecs"] = None
    set_controls(entry, f"{app}_{name}", audited)
    _set_own_environment(entry, app, audited, shared)
    defaults: Any = default_worker()
    for key in WORKER_KEYS + OPTIONAL_KEYS:
        if entry.values[key] in (None, defaults[key]) and key not in ("processes", "timeout"):
            del entry.values[key]
    return entry


def _fix_settings(entry: Entry, audited: AuditedProgram) -> None:
    values, pool = entry.values, audited.program.pools[0]

    def fix(key: str, value: Any, why: str) -> None:
        entry.note(key if value is not None else None, FIXED, f"{key} was {values[key]:g}, {why}.")
        values[key] = value

    chain = pool.chain
    most = chain.retry_after.value - chain.margin if chain.retry_after else 0
    if most > 0 and not 0 < values["timeout"] <= most:
        fix("timeout", most, f"which does not fit retry_after {most + chain.margin}. For more, raise that first")
    elif values["timeout"] <= 0:
        fix("timeout", LARAVEL_TIMEOUT, "which sets no limit. Set it above your longest job")
    if not _waits_enough(chain, values["timeout"]):
        fix("stopwaitsecs", None, "and is now derived from retry_after")
    for key in ("sleep", "rest"):
        if (values[key] or 0) >= values["timeout"]:
            fix(key, values["timeout"] // 2, "which is not below timeout")
        elif (values[key] or 0) > 1 and values[key] != int(values[key]):
            fix(key, int(values[key]), "and Laravel honours fractions only below 1")
    for key in ("rest", "json"):
        if values[key] and key not in pool.boot.get("options", [key]):
            entry.note(None, FIXED, f"this Laravel has no --{key}.")
            values[key] = None


def _objections(entry: Entry, members: list[AuditedProgram], margin: int) -> list[str]:
    """What `site` would still refuse."""
    try:
        app = read_settings({"queue_workers_apps": [as_data(entry)]}).apps[0]
    except BadVariables as error:
        return error.problems
    if not members[0].installation["user"]:
        return []
    kept = _kept(members)
    workers = zip(app["workers"], (audited for audited in kept if audited.program.worker), strict=True)
    horizons = (audited for audited in kept if audited.program.kind == Kind.HORIZON)
    facts = next(horizons, members[0]).installation["facts"].copy()
    facts["worker_boots"] = {worker["name"]: audited.installation["facts"]["boot"] for worker, audited in workers}
    if any("environment" in audited.options for audited in kept):  # the plan that was read is not the one that will run
        app["horizon"] = None
    findings = filter_findings(check_app(resolve(app, facts, margin)), {}, strict=False)
    return [f"{each.where}: {each.what} {each.fix}  [{each.id}]" for each in findings if each.severity == ERROR]
