---
# A server with an app and no Supervisor.
deploy:
  - name: shop
shell: useradd --non-unique --uid 0 toor
