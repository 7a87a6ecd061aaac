---
# What an operator puts over an app's settings for a while: a scale, a silence and a drain. The tests deploy the app.
systemd: true
