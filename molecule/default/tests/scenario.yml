---
# The least that a user can write, on Laravel 13.
deploy:
  - name: shop
variables:
  queue_workers_apps:
    - name: shop
      path: /srv/shop/current
