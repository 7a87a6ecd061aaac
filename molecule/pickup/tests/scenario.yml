---
# Instant pickup and scale to zero. The tests deploy their apps.
systemd: true
