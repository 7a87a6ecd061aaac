---
# Two apps with a user each. `deploy` is an operator of shop, and `nobody` is a stranger.
deploy:
  - name: shop
    env: {QUEUE_CONNECTION: redis, MAIL_PASSWORD: hunter2-of-shop}
  - name: blog
variables:
  queue_workers_alert_url: http://127.0.0.1:8099/alerts
  queue_workers_apps:
    - name: shop
      path: /srv/shop/current
      operators: [deploy]
      scheduler: false
      log_max_size: 1MB
      workers: {processes: 1, sleep: 0.5, tries: 1, timeout: 80}
    - name: blog
      path: /srv/blog/current
      scheduler: false
      workers: {processes: 1}
