---
# The oldest supported Laravel, with Supervisor 4.2 and Redis.
image: bookworm
deploy:
  - name: shop
variables:
  queue_workers_apps:
    - name: shop
      path: /srv/shop/current
      workers:
        - {name: database, processes: 1, sleep: 1}
        - {name: redis, connection: redis, processes: 1, sleep: 1, max_jobs: 1}
