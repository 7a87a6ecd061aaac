---
# Day-to-day work on Laravel 13: an app with workers, one with Horizon and a schedule, and one that is not deployed.
deploy:
  - name: shop
    env: {MAIL_PASSWORD: hunter2-in-dotenv}
  - name: api
    horizon: true
    env: {HORIZON_PROCESSES: 1}
    files:
      routes/schedule.php: |
        <?php
        $schedule->command('ledger:mark', [getenv('MARK') ?: 'unset', '--seconds=3600'])->everyMinute();
        $schedule->command('queue:prune-batches')->daily();
variables:
  queue_workers_metrics_dir: /var/lib/prometheus/node-exporter
  queue_workers_apps:
    - name: shop
      path: /srv/shop/current
      follow_deploys: false
      environment: {TOKEN: hunter2-in-inventory}
      max_queue_size: 3
      monitor: true
      ignore: ["task-failed:queue:monitor"]  # it does, in the minutes in which a test has taken a store away
      log_max_size: 1KB
      log_backups: 2
      workers:
        - {name: worker, processes: 1, tries: 1, sleep: 1, queue: [default, "50% \"odd\""]}
        - {name: mail, processes: 1, tries: 1, sleep: 1, connection: redis, queue: mail}
    - name: api
      path: /srv/api/current
      follow_deploys: false
      environment: {MARK: "tick $HOME 100%"}
      horizon: true
      scheduler: true
      ignore: [queue-backlog]
      prune_failed: 72
      prune_batches: 72
    - name: later
      path: /srv/later/current
