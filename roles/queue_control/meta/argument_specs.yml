---
argument_specs:
  main:
    short_description: Start, stop, pause, drain or restart programs, or show their logs
    description:
      - Acts on every program of the listed apps, or on those that C(queue_workers_only) names. Needs root.
      - A stop lets running jobs finish. The program stays stopped through C(site), C(restart) and a reboot.
      - A pause does the same for workers and Horizon, until a resume, which starts nothing that was stopped.
      - A drain returns when no job, daemon or scheduled task of the apps runs on the host, and starts none until a resume.
      - A start or restart validates the app first, and passes when every worker has polled its queue.
    options:
      queue_control_action:
        description: What to do.
        type: str
        choices: [logs, start, stop, restart, pause, drain, resume]
      queue_control_apps:
        description: The apps, as names or as entries of C(queue_workers_apps), which is the default.
        type: raw
      queue_control_lines:
        description: For C(logs), how many lines of each log are shown, up to 1000.
        type: int
      queue_control_wait:
        description: For C(restart), wait for running jobs. If false, return once all other workers are new and have polled.
        type: bool
