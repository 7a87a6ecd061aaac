---
# An operator's slips and a server's accidents, while jobs run. Each test leaves both apps as it found them.
image: bookworm # its systemd restarts two services in separate transactions, as Ubuntu's does
deploy:
  - name: shop
    env: {DB_QUEUE_RETRY_AFTER: 1000}
  - name: blog
    env: {QUEUE_CONNECTION: redis}
shell: |
  mkdir -p /etc/supervisor/conf.d
  printf '[program:other]\ncommand=/bin/sleep 100000\n' > /etc/supervisor/conf.d/other.conf
variables:
  queue_workers_apps:
    - name: shop
      path: /srv/shop/current
      follow_deploys: false
      scheduler: true
      workers: [{processes: 1, sleep: 0.2, timeout: 200}]
    - name: blog
      path: /srv/blog/current
      workers: [{processes: 1, sleep: 0.2, timeout: 80}]
