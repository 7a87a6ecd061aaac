---
# Prometheus alert rules for the metrics that queue_workers_metrics_dir switches on.
groups:
  - name: laravel-queues
    rules:
      - alert: LaravelQueueUnhealthy
        # A worker that finishes a long job after a deploy is on the old release for a while.
        expr: laravel_queue_finding{severity="error", id!~"old-release|class-failing"} == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.where }} on {{ $labels.instance }}: {{ $labels.id }}"
          description: On the host, `queue-workers status` tells the cause and the fix.

      - alert: LaravelQueueClassFailing
        expr: max by (app, job_class) (laravel_queue_class_failing) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.app }}: {{ $labels.job_class }} keeps failing"
          description: On the host, `queue-workers status` names the exception and the release.

      - alert: LaravelQueueAttemptsCutShort
        expr: sum by (app, job_class) (increase(laravel_queue_class_attempts_total{outcome=~"timed-out|died"}[15m])) > 2
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }}: attempts of {{ $labels.job_class }} time out or die"
          description: On the host, `queue-workers jobs` shows them.

      - alert: LaravelQueueOldRelease
        expr: laravel_queue_finding{id="old-release"} == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.where }} on {{ $labels.instance }} runs old code"
          description: Run `queue-workers restart` on the host. Its `status` tells why the deploy was not followed.

      - alert: LaravelQueueJobWaiting
        expr: max by (app, connection, queue) (laravel_queue_oldest_job_seconds) > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }}: a job has waited over 15 minutes in queue {{ $labels.queue }}"
          description: The workers are too few, stopped, or busy with queues of a higher priority.

      - alert: LaravelQueueJobsFailing
        expr: max by (app) (laravel_queue_app_failed_jobs - min_over_time(laravel_queue_app_failed_jobs[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }}: {{ $value }} more failed jobs within 15 minutes"
          description: On the host, `queue-workers failed` lists them, and `retry` retries them.

      - alert: LaravelQueueStoppedOnPurpose
        expr: max by (instance, app, program) (laravel_queue_process_wanted) == 0
        for: 12h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} on {{ $labels.instance }} has been off for 12 hours"
          description: It was stopped, paused or drained on purpose, or still waits for its first deploy.

      - alert: LaravelQueueChecksStale
        expr: time() - laravel_queue_check_timestamp_seconds > 300
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.app }} on {{ $labels.instance }} is no longer checked"
          description: Its metrics are old. Run `queue-workers status` there, and see `journalctl -u queue-workers-watchdog`.
