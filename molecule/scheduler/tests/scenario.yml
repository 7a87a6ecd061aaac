---
# Scheduled tasks, through real minutes. The tests deploy their apps.
systemd: true
