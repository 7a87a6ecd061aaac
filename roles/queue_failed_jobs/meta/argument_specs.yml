---
argument_specs:
  main:
    short_description: List, retry, forget or prune failed jobs
    description:
      - Acts once for each failed-job store, however many hosts share it. Needs root.
      - A job must match all of the ids, class, queue and times that are given.
      - C(queue_workers_only) narrows the run to an app, or to the queues of a program.
    options:
      queue_failed_jobs_action:
        description: What to do. C(forget) and C(prune) delete.
        type: str
        choices: [list, retry, forget, prune]
      queue_failed_jobs_apps:
        description: The apps, as names or as entries of C(queue_workers_apps), which is the default.
        type: raw
      queue_failed_jobs_ids:
        description: Ids, as a list or a comma string, or C(all). An id that matches no job is an error.
        type: list
        elements: str
      queue_failed_jobs_class:
        description: Only the jobs of this class, with or without its namespace.
        type: str
      queue_failed_jobs_queue:
        description: Only the jobs of this queue, as C(mail) or C(redis:mail).
        type: str
      queue_failed_jobs_since:
        description: Only jobs that failed in the last C(90s), C(15m), C(2h) or C(7d), or since an ISO date or time.
        type: str
      queue_failed_jobs_hours:
        description: Only jobs that failed more than this many hours ago. C(prune) needs it.
        type: int
      queue_failed_jobs_confirm:
        description: The action's name again. Without it, only jobs that are named by id are retried or deleted.
        type: str
      queue_failed_jobs_limit:
        description: For C(list), how many jobs of each app are shown, up to 1000.
        type: int
      queue_failed_jobs_timeout:
        description: Seconds after which the work on one app stops, between two jobs.
        type: int
