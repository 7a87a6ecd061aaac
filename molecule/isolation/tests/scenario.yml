---
# One app's trouble leaves the others watched, and is told. The module deploys its own apps.
systemd: true
