"""Where things are on a server, and what they are called."""

from __future__ import annotations

from .app import App

SUPERVISOR_CONF = "/etc/supervisor/supervisord.conf"
PROGRAMS = "/etc/supervisor/conf.d"
UNITS = "/etc/systemd/system"
DROP_IN = f"{UNITS}/supervisor.service.d/queue-workers.conf"
WATCHDOG = "queue-workers-watchdog"  # a unit, or without systemd a Supervisor program
SCHEDULER = "queue-workers-scheduler"  # likewise
DRAIN_UNIT = "queue-workers-drain"
CRON = "/etc/cron.d"
SCRIPTS = "/etc/queue-workers"
LIB = "/usr/local/lib/queue-workers"
LAUNCHER = f"{LIB}/launch"
DRAIN = f"{LIB}/drain"
GUARD = f"{LIB}/guard"
PACKAGE = "queue_workers"  # a copy of module_utils, for what runs without Ansible
CODE = f"{LIB}/{PACKAGE}"
HEALTH_SCRIPT = f"{CODE}/operations/health.php"
CLOSE_SCRIPT = f"{CODE}/close.php"
WATCHDOG_MODULE = f"{PACKAGE}.watchdog.main"
COMMAND = "/usr/local/bin/queue-workers"
COMPLETION = "/usr/local/share/bash-completion/completions/queue-workers"
SOCKET = "/run/queue-workers.sock"  # where the command reaches root
SCHEDULER_MODULE = f"{PACKAGE}.scheduler.main"
OWN_SERVICES = {WATCHDOG: WATCHDOG_MODULE, SCHEDULER: SCHEDULER_MODULE}
PYTHON = "/usr/bin/python3"
STATE = "/var/lib/queue-workers"
MANIFESTS = f"{STATE}/apps"
SLOTS = f"{STATE}/slots"
VERDICTS = f"{STATE}/verdicts"
ADOPTED = f"{STATE}/adopted"
RUNTIME_JOURNAL = f"{STATE}/runtime.unfinished"
SAVED_STATE = f"{STATE}/watchdog"
HISTORIES = f"{STATE}/history"
BOOT_CACHES = "/var/cache/queue-workers"
RUN = "/run/queue-workers"
RECORDS = "/run/queue-workers-records"
FOLLOWER_TICK = f"{RECORDS}/.follower"
LOGS = "/var/log/queue-workers"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

WATCHED_FILES = (".env", "bootstrap/cache/config.php", "storage/framework/down")  # of a release; a boot goes by them

HANDOVER = "@handover-"
DESCRIPTORS = 65536


def program_file(program: str) -> str:
    return f"{PROGRAMS}/{program}.conf"


def program_of(path: str) -> str | None:
    folder, _, name = path.rpartition("/")
    return name.removesuffix(".conf") if folder == PROGRAMS else None


def program_of_group(group: str) -> str:
    """The program that a group belongs to: a further group is NAME@FIRST_SLOT, and a handover GROUP@handover-N."""
    return group.partition("@")[0]


def replaced_by(group: str) -> str:
    """The group whose handover this is, or else the group itself."""
    return group.partition(HANDOVER)[0]


def slot_of(process: str) -> int:
    number = process.rpartition("_")[2]
    return int(number) if number.isdecimal() else 0


def php_ini_file(name: str) -> str:
    """A program's, or with the name APP@cron, that of the app's scheduler. PHP reads a folder of such files."""
    return f"{SCRIPTS}/php/{name}/settings.ini"


def program_of_process(name: str) -> str:
    return program_of_group(name.rpartition("_")[0])


def unit_file(name: str) -> str:
    return f"{UNITS}/{name}.service"


def metrics_file(folder: str, app: str) -> str:
    return f"{folder}/queue-workers-{app}.prom"


def manifest_file(app: str) -> str:
    return f"{MANIFESTS}/{app}.json"


def manifest_copy(app: str) -> str:
    """The last good one."""
    return f"{SAVED_STATE}/{app}.manifest"


def verdict_file(app: str) -> str:
    """What its launchers read."""
    return f"{VERDICTS}/{app}"


def boot_cache(app: str) -> str:
    return f"{BOOT_CACHES}/{app}"


def history_file(app: str) -> str:
    return f"{HISTORIES}/{app}.sqlite"


def journal_file(app: str) -> str:
    return f"{MANIFESTS}/{app}.unfinished"


def set_aside_file(program: str) -> str:
    return f"{program_file(program)}.set-aside"


def commands_file(app: str) -> str:
    return f"{SCRIPTS}/{app}.commands"


def cron_file(app: str) -> str:
    """Formats 1 and 2 had this in place of the one above."""
    return f"{CRON}/queue-workers-{app.replace('.', '_')}"  # cron skips a file with a dot in its name


def script_file(app: str) -> str:
    return f"{SCRIPTS}/{app}.sh"


def scheduler_log(app: App) -> str:
    return f"{app['log_dir']}/{app['name']}.scheduler.log"


def command_log(app: App) -> str:
    return f"{app['log_dir']}/{app['name']}.commands.log"


def program_name(app: App, worker: str) -> str:
    return f"{app['name']}-{worker}"


def program_names(app: App) -> list[str]:
    names = [worker["name"] for worker in app["workers"]] + (["horizon"] if app["horizon"] else [])
    names += [daemon["name"] for daemon in app["daemons"]]
    return [program_name(app, name) for name in names]


def is_code(path: str) -> bool:
    """One of the many files of the guard and the watchdog, which reports count as one."""
    return path.startswith((f"{CODE}/", f"{GUARD}/"))
