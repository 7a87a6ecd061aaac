---
# The job history, and what an operator does with it. The tests deploy their apps, with tests/host/once-app.
systemd: true
