---
# Attempts whose workers die. The tests deploy their apps, with tests/host/once-app.
systemd: true
