---
argument_specs:
  main:
    short_description: Drain apps and remove all that the collection wrote for them
    description:
      - Lets running jobs finish, then removes the programs, schedules, metrics and state of the apps. Needs root.
      - With the last app go the launcher, the guard, the watchdog and the systemd units.
      - Supervisor, other programs and the apps' users stay. C(queue_workers_only) narrows the run to some apps.
    options:
      queue_uninstall_apps:
        description: The apps to remove, as names or as entries of C(queue_workers_apps), which is the default.
        type: raw
      queue_uninstall_all:
        description: Remove every app that the collection manages on the host, whether or not it is listed.
        type: bool
      queue_uninstall_logs:
        description: Remove the apps' logs too.
        type: bool
