---
# Every rule against a booted app. The tests lay out their own apps, and also start a server with Laravel 8.
systemd: false
