---
# Every attempt ends in one outcome. Each module deploys apps of its own, with tests/host/once-app.
systemd: true
