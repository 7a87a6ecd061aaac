---
# Deploys that call nothing. The tests deploy their apps.
systemd: true
