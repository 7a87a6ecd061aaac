---
queue_workers_apps:
  # A name and a path are enough for a safe program, shop-worker.
  - name: shop
    path: /srv/shop/current

  - name: app
    path: /srv/app/current
    user: app
    php: php8.4
    scheduler: "{{ inventory_hostname == groups.queues | first }}"
    workers:
      - {name: worker, queue: [high, default, low], processes: 4}
      # retry_after is read from the app. Declaring it lets a pull request's CI check it with no server.
      - {name: long, connection: redis-long, queue: long, timeout: 900, longest_job: 600, retry_after: 960, tries: 1}

  - name: api
    path: /srv/api/current
    horizon: true
