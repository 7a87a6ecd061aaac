---
- name: Validate the new release and move the workers to it
  stoker.laravel.restart:
