---
# The collection checks these variables itself, so that every problem comes in one block and no secret is printed.
# They stand under an entry point of their own because Ansible would check those of `main` first, in its way.
argument_specs:
  main:
    short_description: Run Laravel queue workers and Horizon under Supervisor
    description:
      - Inspects the server, boots each app as its user, and refuses a config that would lose or repeat a job.
      - Then installs Supervisor, writes the programs, drains those that changed, and verifies that each new worker polls its queue.
      - Needs root. Its variables are listed under C(variables).
  validate:
    short_description: Inspect and validate, and change nothing
    description:
      - Takes the same variables, and prints each program's chain of numbers with their sources.
  variables:
    short_description: The variables of main and validate (a reference, with no tasks)
    description:
      - Set these in the inventory, or on the role.
    options:
      queue_workers_apps:
        description: The apps on this host. A run touches only those that it lists.
        type: list
        elements: dict
        required: true
        options:
          name:
            description: Names the app's programs and logs. Letters, digits, C(-), C(_) and C(.).
            type: str
            required: true
          path:
            description: The folder with C(artisan), usually the C(current) link. Required unless the app is absent.
            type: path
          user:
            description: The non-root account that runs the app; by default its name. Created if the app is not deployed yet.
            type: str
          operators:
            description: The accounts that may use the C(queue-workers) command on this app, as the app's own user may.
            type: list
            elements: str
            default: []
          php:
            description: The PHP binary, as a name or an absolute path.
            type: str
            default: php
          state:
            description: C(absent) drains and removes the app's programs and schedule. Its user and logs stay.
            type: str
            choices: [present, absent]
            default: present
          environment:
            description: Variables for all of the app's processes. Their values are never printed.
            type: dict
            default: {}
          workers:
            description: The C(queue:work) programs. An app with neither this nor C(horizon) gets one, named C(worker).
            type: list
            elements: dict
            options:
              name:
                description: The program is called C(APP-NAME).
                type: str
                default: worker
              connection:
                description: A connection of C(config/queue.php); by default the app's.
                type: str
              queue:
                description: Queues in order of priority, as a list or a comma string; by default the connection's.
                type: list
                elements: str
              processes:
                description: How many workers run, or C(auto) to size them by the host's cores and memory. 0 turns the worker off.
                type: raw
                default: 2
              max_processes:
                description: Grow to this many workers, or C(auto), while jobs wait. C(processes) is then the least.
                type: raw
              workload:
                description: What the jobs mostly wait for. It decides the size under C(auto).
                type: str
                choices: [io, cpu]
                default: io
              timeout:
                description: Seconds after which a job is killed.
                type: int
                default: 60
              longest_job:
                description: Seconds that the slowest job takes. It is only checked.
                type: int
              retry_after:
                description:
                  - The connection's C(retry_after), which is otherwise read from the app. It is only checked.
                  - Declare it for checks without a server, and for SQS (the visibility timeout).
                type: int
              stopwaitsecs:
                description: Seconds that a stop waits for a running job; by default C(retry_after) + 30.
                type: int
              tries:
                description: Attempts before a job has failed. 0 is unlimited.
                type: int
                default: 3
              backoff:
                description: Seconds before a retry, or a list with one for each attempt.
                type: list
                elements: int
                default: [10]
              sleep:
                description: Seconds between polls of an empty queue. Fractions work only below 1. By default 3, and 1 with C(max_processes).
                type: float
              instant_pickup:
                description: >-
                  Start a job as soon as it is ready, on Redis or a database. C(auto) does so unless a job could then start
                  before its transaction commits, or C(sleep) or C(block_for) is set. Or C(true), or C(false).
                type: raw
                default: auto
              scale_to_zero:
                description: In place of the app's.
                type: bool
              max_time:
                description: Seconds after which a worker is replaced, between two jobs. 0 is never.
                type: int
                default: 3600
              max_jobs:
                description: Jobs after which a worker is replaced.
                type: int
              memory:
                description: Megabytes above which a worker is replaced, between two jobs. Laravel's default is 128.
                type: int
              rest:
                description: Seconds of rest after each job. Fractions work only below 1.
                type: float
              force:
                description: Work in maintenance mode too.
                type: bool
                default: false
              json:
                description: Log as JSON (Laravel 11.27 or later).
                type: bool
                default: false
              max_wait:
                description: Seconds that a job may wait in this worker's queues; by default the app's C(max_wait).
                type: int
              environment:
                description: Variables for this worker, on top of the app's.
                type: dict
                default: {}
              arguments:
                description: Further options of C(queue:work), such as C(--quiet). One that has a key here is refused.
                type: raw
                default: []
              nice: &nice
                description: The processes' niceness, from 0 to 19; by default the app's.
                type: raw
              umask: &umask
                description: The processes' umask, in quotes; by default the app's.
                type: raw
              php_ini: &php_ini
                description: PHP settings on top of the app's. Their values are never printed.
                type: dict
                default: {}
              max_memory: &max_memory
                description: Megabytes at which a worker or a daemon is killed, counted with its child processes. A worker's must be above its C(memory).
                type: int
              supervisor_options: &supervisor_options
                description: Further keys for Supervisor, such as C(priority). One that a safety rule rests on is refused.
                type: dict
                default: {}
          horizon:
            description: Run Horizon as the program C(APP-horizon). Give C(true), or a mapping of these keys.
            type: dict
            options:
              timeout:
                description: The largest supervisor timeout, which is otherwise read from the app. It is only checked.
                type: int
              retry_after:
                description: The C(retry_after) of that supervisor's connection. It is only checked.
                type: int
              longest_job:
                description: Seconds that the slowest job takes. It is only checked.
                type: int
              stopwaitsecs:
                description: Seconds that a stop waits for running jobs; by default derived from Horizon's plan.
                type: int
              snapshot:
                description: Run C(horizon:snapshot) every five minutes, for the dashboard's metrics.
                type: bool
                default: true
              nice: *nice
              umask: *umask
              php_ini: *php_ini
              max_memory: *max_memory
              supervisor_options: *supervisor_options
          daemons:
            description: Other artisan commands that are to keep running, such as C(reverb:start).
            type: list
            elements: dict
            options:
              name:
                description: The program is called C(APP-NAME).
                type: str
                required: true
              command:
                description: What follows C(artisan), as one text or a list of words.
                type: raw
                required: true
              processes:
                description: How many run. 0 turns the daemon off.
                type: int
                default: 1
              stopwaitsecs:
                description: Seconds between the TERM that stops it and a KILL.
                type: int
                default: 30
              environment:
                description: Variables for this daemon, on top of the app's.
                type: dict
                default: {}
              nice: *nice
              umask: *umask
              php_ini: *php_ini
              max_memory: *max_memory
              supervisor_options: *supervisor_options
          nice:
            description: The niceness of all of the app's processes and of its scheduler, from 0 to 19.
            type: raw
          umask:
            description: Their umask, in quotes, such as C("002"). A mode, such as C("775"), is refused.
            type: raw
          php_ini:
            description: Their PHP settings, such as C(memory_limit). The values are never printed.
            type: dict
            default: {}
          scheduler:
            description: Run C(schedule:run) each minute.
            type: bool
            default: false
          prune_failed:
            description: Each night, delete failed jobs that are older than this many hours.
            type: int
          prune_batches:
            description: Each night, delete finished batches that are older than this many hours.
            type: int
          max_queue_size:
            description: The number of jobs at which one of the app's queues counts as unhealthy.
            type: int
          max_wait:
            description: Seconds that a ready job may wait before its queue counts as unhealthy. 0 is any time.
            type: int
            default: 900
          monitor:
            description: Run C(queue:monitor) each minute, which raises C(QueueBusy) at C(max_queue_size).
            type: bool
            default: false
          log_dir:
            description: The folder for logs, which only root may write; by default C(/var/log/queue-workers/NAME).
            type: path
          log_max_size:
            description: The size at which a log is rotated.
            type: str
            default: 20MB
          log_backups:
            description: How many rotated files of each log are kept.
            type: int
            default: 5
          follow_deploys:
            description: Validate each new release, and each change of code or config, and restart the app into it, with no hook.
            type: bool
            default: true
          scale_to_zero:
            description: Each of C(workers) runs no process after an idle minute, starts one when a job is ready, and grows while jobs wait.
            type: bool
            default: false
          history_max_size:
            description: The size of the job history on each host. Successes go first. With 0, only figures and counts are kept.
            type: str
            default: 100MB
          ignore:
            description: The findings to accept for this app, each as an id, or as C(ID:NAME) for one class, queue or program.
            type: list
            elements: str
            default: []
          adopt:
            description: Take over the hand-written programs that run this app's queues.
            type: bool
            default: false
          guard:
            description: Load the guard into each worker. Without it a stop can interrupt a job, and a hung job is not ended.
            type: bool
            default: true
      queue_workers_margin:
        description: Seconds that a timeout must stay below C(retry_after) and C(stopwaitsecs). 0 counts as 1.
        type: int
      queue_workers_strict:
        description: Treat warnings as errors.
        type: bool
      queue_workers_inspect:
        description: Boot each app. If false only declared values are checked, and C(validate) opens no connection.
        type: bool
      queue_workers_inspect_timeout:
        description: Seconds that an app may take to boot and answer.
        type: int
      queue_workers_exclusive:
        description: Remove the apps that the collection manages on this host and that are not listed.
        type: bool
      queue_workers_only:
        description: Narrow a run of any playbook to these apps or programs. C(site) and C(validate) take a program's whole app.
        type: list
        elements: str
      queue_workers_release:
        description: For C(validate), a release folder to boot in place of the app's C(path). Needs a run with one app.
        type: path
      queue_workers_memory_reserve:
        description: Megabytes to keep for everything but workers; by default a quarter of the host's memory.
        type: int
      queue_workers_metrics_dir:
        description:
          - The folder of node_exporter's text-file collector, such as C(/var/lib/prometheus/node-exporter).
          - If set, the server itself runs the checks of C(queue_status), and writes a file there for each of the listed apps.
        type: path
      queue_workers_alert_url:
        description:
          - A webhook of Slack, Mattermost, Discord, Teams or Google Chat, or one that takes JSON. It is never printed.
          - The server posts one message when one of the listed apps has a fault, and one when that is over.
        type: str
      queue_workers_alert_format:
        description: The body of an alert. C(auto) goes by the URL, and C(slack) is also Mattermost's.
        type: str
        choices: [auto, slack, discord, teams, google_chat, json]
      queue_workers_alert_test:
        description: Have the server send a test message at the end of C(site), which fails if it does not get through.
        type: bool
      queue_workers_heartbeat_url:
        description: A URL that the server requests each minute while the listed apps are healthy, one for each host. It is never printed.
        type: str
      queue_workers_proxy:
        description: An HTTP proxy for alerts and the heartbeat, such as C(http://proxy.internal:3128). It may hold a login, and is never printed.
        type: str
