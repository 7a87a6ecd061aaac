---
# Real Horizon where the image or STOKER_HORIZON_APP has it, and otherwise the stand-in.
deploy:
  - name: api
    horizon: true
variables:
  queue_workers_apps:
    - name: api
      path: /srv/api/current
      follow_deploys: false
      horizon: true
