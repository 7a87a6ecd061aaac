"""Rules about an app as a whole: its user, its PHP and its stores."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..model import paths
from ..model.boot import Store
from ..model.finding import Scope
from ..model.program import Kind
from .register import ERROR, UNKNOWN, WARNING, Problem, RuleSet, unknown_ids
from .resolve import ResolvedApp

APPS = RuleSet[ResolvedApp]()
HORIZON_FUNCTIONS = ("posix_getppid", "proc_open", "proc_get_status", "proc_terminate", "proc_close")
PRIVATE_CACHES = ("array", "null", "apc", "octane", "session")


def _stores(resolved: ResolvedApp) -> Iterator[tuple[str, Store]]:
    for boot in resolved.boots:
        for key, store in boot.get("stores", {}).items():
            kind, _, name = key.partition(":")
            yield {"cache": "the cache", "failed": "the failed-job store"}.get(kind, f"connection '{name}'"), store


@APPS.rule("ignore-unknown", WARNING, advisory=True)
def ignore_unknown(resolved: ResolvedApp) -> Iterator[Problem]:
    return unknown_ids(resolved.app["ignore"])


@APPS.rule("root-user", ERROR, ignorable=False)
def root_user(resolved: ResolvedApp) -> Iterator[Problem]:
    account = resolved.found and resolved.found["account"]
    if resolved.app["user"] in ("root", "0") or (account and account["uid"] == 0):
        yield Problem(
            f"user '{resolved.app['user']}' is root (uid 0).",
            "Every job would run as root, and leave files that the web server cannot write.",
            "Set user to the account that owns the app's storage folder.",
        )


@APPS.rule("user-missing", ERROR, ignorable=False)
def user_missing(resolved: ResolvedApp) -> Iterator[Problem]:
    found = resolved.found
    if found and found["deployed"] and not found["account"] and resolved.app["user"] != "0":
        owner = found["storage_owner"]
        usable = owner not in (None, "root")
        yield Problem(
            f"user '{resolved.app['user']}' does not exist, and "
            + (f"the app's storage belongs to '{owner}'." if owner else "the app has no storage folder."),
            "A new account could not write the deployed app's files.",
            f"Set user: {owner}." if usable else "Give storage to a non-root account, and set user to it.",
            key="user",
        )


@APPS.rule("php-missing", ERROR)
def php_missing(resolved: ResolvedApp) -> Iterator[Problem]:
    if resolved.found and resolved.found["deployed"] and not resolved.found["php"]:
        yield Problem(
            f"there is no PHP binary '{resolved.app['php']}'.",
            "No worker could start.",
            "Install PHP's command-line package, or set php to the name or path of the right binary.",
        )


@APPS.rule("not-deployed", UNKNOWN)
def not_deployed(resolved: ResolvedApp) -> Iterator[Problem]:
    if resolved.found and not resolved.found["deployed"]:
        php = "" if resolved.found["php"] else f" There is no PHP binary '{resolved.app['php']}' yet either."
        yield Problem(
            f"the app is not deployed: {resolved.app['path']}/artisan does not exist.{php}",
            "It waits for its first deploy, and its own settings are not checked until then.",
            "Deploy it, and the watchdog starts it."
            if resolved.app["follow_deploys"]
            else "After the deploy, run `queue-workers restart` or that playbook.",
        )


@APPS.rule("path-closed", ERROR)
def path_closed(resolved: ResolvedApp) -> Iterator[Problem]:
    if closed := resolved.boot.get("closed"):
        user, folder = resolved.app["user"], closed["path"]
        yield Problem(
            f"user '{user}' cannot enter {folder}, which belongs to '{closed['owner']}' "
            f"and has mode {closed['mode']:04o}.",
            "No worker could read the app's code.",
            f"Set user to the app's owner, or let this one in: `setfacl -m u:{user}:x {shlex.quote(folder)}`.",
            key="user",
        )


@APPS.rule("php-version", ERROR)
def php_version(resolved: ResolvedApp) -> Iterator[Problem]:
    if old := resolved.boot.get("old_php"):
        binary = "php" + ".".join(old["needed"].split(".")[:2])
        yield Problem(
            f"{resolved.app['php']} is PHP {old['found']}, and the app's Composer packages need {old['needed']} "
            "or later.",
            "Composer's platform check would end each worker as it starts.",
            f"Install a newer PHP, and name it in the app's php option, such as php: {binary}.",
        )


@APPS.rule("boot-failed", ERROR)
def boot_failed(resolved: ResolvedApp) -> Iterator[Problem]:
    for boot in resolved.boots:
        if boot.get("oversized"):
            yield Problem(
                f"the app boots, but {boot['error']}.",
                "Its config and job classes cannot be checked.",
                "Look for a huge value in config/queue.php or config/horizon.php, or in a job's queue or connection.",
            )
        elif "error" in boot and not boot.keys() & {"connections", "closed", "old_php", "check_failed"}:
            yield Problem(
                f"{resolved.app['php']} cannot boot the app as '{resolved.app['user']}': {boot['error']}.",
                "Workers would fail in the same way.",
                f"Run `{resolved.app['php']} artisan` as that user in the release to see the whole message.",
            )


def failed_check(cause: str) -> Problem:
    return Problem(
        f"the app could not be checked: {cause}.",
        "Nothing is known of its config, its queues and its stores.",
        "Look for a value of the wrong type in its config, and for code that writes to descriptors it did not open. "
        "If there is none, report this to stoker.laravel.",
    )


@APPS.rule("check-failed", ERROR, ignorable=False)
def check_failed(resolved: ResolvedApp) -> Iterator[Problem]:
    return (failed_check(boot.get("error", "")) for boot in resolved.boots if boot.get("check_failed"))


@APPS.rule("disk-full", WARNING)
def disk_full(resolved: ResolvedApp) -> Iterator[Problem]:
    for place in resolved.found.get("full_disks", []) if resolved.found else []:
        yield Problem(
            f"the disk at {place} is full.",
            "A job that logs or writes a file there fails, and so may a change.",
            "Free some space. `df -h` and `df -i` show what is used up.",
        )


@APPS.rule("inspection-incomplete", UNKNOWN)
def inspection_incomplete(resolved: ResolvedApp) -> Iterator[Problem]:
    for boot in resolved.boots:
        blamed = any(store.get("error") for store in boot.get("stores", {}).values())
        if "error" in boot and "connections" in boot and not blamed:
            yield Problem(
                f"the app booted, but did not answer every question: {boot['error']}.",
                "Its schedule or its stores were not checked.",
                "Fix that place, or raise queue_workers_inspect_timeout.",
            )


@APPS.rule("php-functions", ERROR)
def php_functions(resolved: ResolvedApp) -> Iterator[Problem]:
    missing = dict.fromkeys(
        name
        for program in resolved.programs
        if program.kind != Kind.DAEMON
        for name in (program.pools[0].boot if program.worker else resolved.boot).get("missing_functions", [])
        if not program.worker or name not in HORIZON_FUNCTIONS
    )
    if missing:
        yield Problem(
            f"{resolved.app['php']} lacks {', '.join(missing)}.",
            "Workers would crash, or ignore timeout and die in the middle of a job at each stop.",
            "Enable the pcntl and posix extensions, and take these out of disable_functions in the CLI's php.ini.",
        )


@APPS.rule("storage-unwritable", ERROR)
def storage_unwritable(resolved: ResolvedApp) -> Iterator[Problem]:
    if resolved.found and resolved.boot.get("unwritable"):
        owner = resolved.found["storage_owner"]
        yield Problem(
            f"user '{resolved.app['user']}' cannot write {', '.join(resolved.boot['unwritable'])} "
            + (f"(storage belongs to '{owner}')." if owner else "(it does not exist)."),
            "A job that logs, caches or renders a view would fail.",
            "Set user to the owner of storage, or give this user write access.",
            key="user",
        )


def _unwritable_logs(resolved: ResolvedApp, default: bool) -> Iterator[Problem]:
    user = resolved.app["user"]
    for log in (log for boot in resolved.boots for log in boot.get("unwritable_logs", []) if log["default"] == default):
        itself = log["obstacle"] == log["file"]
        yield Problem(
            f"log channel '{log['channel']}' writes {log['file']}, and user '{user}' cannot "
            + ("write that file." if itself else f"create a file in {log['obstacle']}."),
            "A job that logs there would throw, and do its work again on each try.",
            f"Run `chown -h {user} {shlex.quote(log['file'])}`, let its owner write it, "
            f"and run artisan only as '{user}'."
            if itself
            else f"Give '{user}' a folder for it that it can write, or change the path in config/logging.php.",
            key="user",
            names=(log["channel"],),
        )


@APPS.rule("log-unwritable", ERROR)
def log_unwritable(resolved: ResolvedApp) -> Iterator[Problem]:
    return _unwritable_logs(resolved, default=True)


@APPS.rule("log-channel-unwritable", WARNING)
def log_channel_unwritable(resolved: ResolvedApp) -> Iterator[Problem]:
    return _unwritable_logs(resolved, default=False)


@APPS.rule("log-folder", ERROR, ignorable=False)
def log_folder(resolved: ResolvedApp) -> Iterator[Problem]:
    logs, folder, user = resolved.found and resolved.found["logs"], resolved.app["log_dir"], resolved.app["user"]
    if logs and logs["writable_at"]:
        yield Problem(
            f"log_dir {folder} is not safe: '{user}' can write {logs['writable_at']}.",
            "Supervisor opens logs as root and follows links, so the app could write any file as root.",
            "Leave log_dir out, or choose a folder outside the app that only root can write.",
        )
    elif logs and not logs["readable"]:
        yield Problem(
            f"log_dir {folder} is closed to '{user}'.",
            "The app's user could not read its logs, and a folder that the collection did not make is left as it is.",
            "Leave log_dir out, or name a new folder whose parents the user can enter.",
        )


@APPS.rule("shared-queue", ERROR)
def shared_queue(resolved: ResolvedApp) -> Iterator[Problem]:
    """Long jobs are safe as long as their worker has one queue that no short worker polls."""
    pools = resolved.pools
    for slow in (pool for pool in pools if pool.chain.longest_job and pool.queue_keys):
        longest = slow.chain.longest_job or 0
        short = [pool for pool in pools if pool is not slow and 0 < pool.chain.timeout.value <= longest]
        rivals = {queue_key: pool for pool in short for queue_key in pool.queue_keys & slow.queue_keys}
        for (_, queue), quick in sorted(rivals.items()) if len(rivals) == len(slow.queue_keys) else []:
            yield Problem(
                f"queue '{queue}' has jobs of {longest} s, "
                f"and {quick.label} also polls it with timeout {quick.chain.timeout.value} s.",
                "Only a queue's name keeps a long job from a short worker, which would kill it.",
                "Give the long jobs a queue that no other worker lists.",
                slow.scope,
            )


@APPS.rule("elastic-off", WARNING)
def elastic_off(resolved: ResolvedApp) -> Iterator[Problem]:
    for program in resolved.programs:
        if program.worker and program.worker["max_processes"] and not program.processes:
            yield Problem(
                f"processes: 0 turns this worker off, although max_processes is {program.worker['max_processes']}.",
                "No worker would start when jobs arrive.",
                "Set processes: 1, with scale_to_zero: true to run none while idle. "
                "To keep it off, leave max_processes out.",
                Scope(resolved.app["name"], program.name, program.name),
            )


@APPS.rule("restart-cache", WARNING)
def restart_cache(resolved: ResolvedApp) -> Iterator[Problem]:
    found = resolved.found
    for cache in (boot.get("cache", {}) for boot in resolved.boots if resolved.programs):
        in_release = found and found["linked"] and str(cache.get("path")).startswith(f"{found['release']}/")
        if cache.get("driver") in PRIVATE_CACHES or in_release:
            kind = "a folder inside the release" if in_release else f"the {cache['driver']} driver"
            yield Problem(
                f"cache store '{cache['name']}' uses {kind}.",
                "`artisan queue:restart` would exit 0 and reach no worker. `queue-workers restart` does not need it.",
                "Use the database or redis cache, or share storage between releases.",
            )


@APPS.rule("store-unreachable", WARNING)
def store_unreachable(resolved: ResolvedApp) -> Iterator[Problem]:
    fix = "Start the service, or fix its address and credentials in the app's .env."
    for boot in resolved.boots:
        if "outage" in boot:
            yield Problem(
                f"a store that the app's own code needs cannot be reached now: {boot['outage']}.",
                "Workers or the scheduler cannot start until it answers, and the app's commands were not checked.",
                fix,
            )
    for name, store in _stores(resolved):
        if store.get("error"):
            yield Problem(
                f"{name} cannot be reached now: {store['error']}.", "Jobs wait or fail until it answers.", fix
            )


@APPS.rule("store-unwritable", WARNING)
def store_unwritable(resolved: ResolvedApp) -> Iterator[Problem]:
    for name, store in _stores(resolved):
        if store.get("refusal"):
            yield Problem(
                f"{name} answers, and takes no write: {store['refusal']}.",
                "Jobs cannot be queued, taken or finished.",
                "Give the store memory or disk space, or point the app at its primary. The store's own log tells more.",
            )


@APPS.rule("table-missing", WARNING)
def table_missing(resolved: ResolvedApp) -> Iterator[Problem]:
    for name, store in _stores(resolved):
        if store.get("missing_table"):
            yield Problem(
                f"table '{store['missing_table']}' of {name} does not exist.",
                "Without its table a queue holds no job, a failed job leaves no record, and a cache stops workers.",
                "Run the app's migrations.",
            )


@APPS.rule("redis-eviction", WARNING)
def redis_eviction(resolved: ResolvedApp) -> Iterator[Problem]:
    for name, store in _stores(resolved):
        if store.get("eviction"):
            yield Problem(
                f"the Redis of {name} has a maxmemory and the policy {store['eviction']}.",
                "When memory is short it drops waiting jobs without a trace.",
                "Set maxmemory-policy to noeviction, or keep queues on a Redis of their own.",
            )


@APPS.rule("environment-cached", WARNING)
def environment_cached(resolved: ResolvedApp) -> Iterator[Problem]:
    app = resolved.app
    names = {*app["environment"], *(name for worker in app["workers"] for name in worker["environment"])}
    if names and resolved.boot.get("config_cached"):
        yield Problem(
            f"the app's config is cached, so environment ({', '.join(sorted(names))}) changes no config value.",
            "Workers use the values from when config:cache ran.",
            "Put these in the app's .env. If only getenv() or a child process reads them, ignore this finding.",
            key="environment",
        )


@APPS.rule("daemon-command", ERROR)
def daemon_command(resolved: ResolvedApp) -> Iterator[Problem]:
    for daemon in resolved.app["daemons"]:
        if daemon["command"][0] in resolved.boot.get("unknown_commands", []):
            name = paths.program_name(resolved.app, daemon["name"])
            yield Problem(
                f"the app has no artisan command {daemon['command'][0]}.",
                "The daemon would exit at each start.",
                "Write its whole name, as `php artisan list` shows it, or install the package that has it.",
                Scope(resolved.app["name"], name, name),
            )
