---
rule_files: [../../../../roles/queue_status/files/alerts.yml]
evaluation_interval: 1m
tests:
  - name: A stall fires after five minutes, and an old release after thirty
    interval: 1m
    input_series:
      - series: laravel_queue_finding{instance="web1",app="shop",id="maintenance-mode",severity="error",where="shop"}
        values: 1x10 stale
      - series: laravel_queue_finding{instance="web1",app="shop",id="old-release",severity="error",where="shop-worker"}
        values: 1x40
      - series: laravel_queue_finding{instance="web1",app="shop",id="program-stale",severity="warning",where="shop-worker"}
        values: 1x40
    alert_rule_test:
      - {eval_time: 4m, alertname: LaravelQueueUnhealthy}
      - eval_time: 6m
        alertname: LaravelQueueUnhealthy
        exp_alerts:
          - exp_labels: {instance: web1, app: shop, id: maintenance-mode, severity: critical, where: shop}
            exp_annotations:
              summary: "shop on web1: maintenance-mode"
              description: On the host, `queue-workers status` tells the cause and the fix.
      - {eval_time: 12m, alertname: LaravelQueueUnhealthy}
      - {eval_time: 29m, alertname: LaravelQueueOldRelease}
      - eval_time: 31m
        alertname: LaravelQueueOldRelease
        exp_alerts:
          - exp_labels: {instance: web1, app: shop, id: old-release, severity: warning, where: shop-worker}
            exp_annotations:
              summary: shop-worker on web1 runs old code
              description: Run `queue-workers restart` on the host. Its `status` tells why the deploy was not followed.

  - name: A queue that two hosts see alerts once, and old or pruned failures do not
    interval: 1m
    input_series:
      - series: laravel_queue_oldest_job_seconds{instance="web1",app="shop",connection="redis",queue="mail"}
        values: 0+60x30
      - series: laravel_queue_oldest_job_seconds{instance="web2",app="shop",connection="redis",queue="mail"}
        values: 0+60x30
      - series: laravel_queue_app_failed_jobs{instance="web1",app="shop"}
        values: 50x4 10x4 13x30
      - series: laravel_queue_app_failed_jobs{instance="web2",app="shop"}
        values: 50x4 10x4 13x30
    alert_rule_test:
      - {eval_time: 15m, alertname: LaravelQueueJobWaiting}
      - eval_time: 22m
        alertname: LaravelQueueJobWaiting
        exp_alerts:
          - exp_labels: {app: shop, connection: redis, queue: mail, severity: warning}
            exp_annotations:
              summary: "shop: a job has waited over 15 minutes in queue mail"
              description: The workers are too few, stopped, or busy with queues of a higher priority.
      - {eval_time: 8m, alertname: LaravelQueueJobsFailing}
      - eval_time: 12m
        alertname: LaravelQueueJobsFailing
        exp_alerts:
          - exp_labels: {app: shop, severity: warning}
            exp_annotations:
              summary: "shop: 3 more failed jobs within 15 minutes"
              description: On the host, `queue-workers failed` lists them, and `retry` retries them.
      - {eval_time: 30m, alertname: LaravelQueueJobsFailing}

  - name: Checks that stop running, and a program that is left off
    interval: 1m
    input_series:
      - series: laravel_queue_check_timestamp_seconds{instance="web1",app="shop"}
        values: 0+60x10 600x20
      - series: laravel_queue_process_wanted{instance="web1",app="shop",program="shop-mail",process="shop-mail_00"}
        values: "0x800"
    alert_rule_test:
      - {eval_time: 14m, alertname: LaravelQueueChecksStale}
      - eval_time: 18m
        alertname: LaravelQueueChecksStale
        exp_alerts:
          - exp_labels: {instance: web1, app: shop, severity: critical}
            exp_annotations:
              summary: shop on web1 is no longer checked
              description: Its metrics are old. Run `queue-workers status` there, and see `journalctl -u queue-workers-watchdog`.
      - {eval_time: 11h, alertname: LaravelQueueStoppedOnPurpose}
      - eval_time: 13h
        alertname: LaravelQueueStoppedOnPurpose
        exp_alerts:
          - exp_labels: {instance: web1, app: shop, program: shop-mail, severity: warning}
            exp_annotations:
              summary: shop-mail on web1 has been off for 12 hours
              description: It was stopped, paused or drained on purpose, or still waits for its first deploy.
