---
- name: Start, stop, restart or show logs
  stoker.laravel.control:
