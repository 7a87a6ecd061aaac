---
argument_specs:
  main:
    short_description: Search the job history of all hosts
    description:
      - Prints counts by outcome and the newest attempts, and fails each host whose history cannot be searched.
      - An attempt must match all that is given. Boots no app, and changes nothing. Needs root.
      - C(queue_workers_only) narrows the run to an app, or to the attempts that a program ran.
    options:
      queue_jobs_apps:
        description: The apps, as names or as entries of C(queue_workers_apps), which is the default.
        type: raw
      queue_jobs_class:
        description: Only this class, with or without its namespace.
        type: str
      queue_jobs_queue:
        description: Only this queue, as C(mail) or C(redis:mail).
        type: str
      queue_jobs_outcome:
        description: Only these of C(succeeded), C(released), C(failed), C(timed-out) and C(died).
        type: list
        elements: str
      queue_jobs_since:
        description: Only attempts that ended in the last C(90s), C(15m), C(2h) or C(7d), or since an ISO date or time.
        type: str
      queue_jobs_uuid:
        description: Tell this job's story, from its first attempt.
        type: str
      queue_jobs_limit:
        description: How many attempts are shown, up to 1000. It does not shorten a story.
        type: int
