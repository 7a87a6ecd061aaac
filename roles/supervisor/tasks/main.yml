---
- name: Install Supervisor, its drop-in and its service
  stoker.laravel.supervisor:
