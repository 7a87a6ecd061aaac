---
- name: Find the workers, boot their apps and judge them
  stoker.laravel.audit:
