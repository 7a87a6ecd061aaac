---
# Our workers beside plain ones. The tests deploy their apps, with tests/host/once-app.
systemd: true
