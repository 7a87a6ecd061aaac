---
# Changes and deploys while jobs run. queue:restart could not reach these workers: the cache is private to each.
deploy:
  - name: shop
    env: {CACHE_STORE: array, DB_QUEUE_RETRY_AFTER: 300}
variables:
  queue_workers_apps:
    - name: shop
      path: /srv/shop/current
      follow_deploys: false
      ignore: [restart-cache]
      workers:
        - {name: worker, processes: 2, sleep: 0.2, timeout: 200}
        - {name: single, queue: single, processes: 1, sleep: 0.2, timeout: 200}
