---
galaxy_info:
  author: The stoker.laravel maintainers
  description: Start, stop or restart programs, or show their logs
  license: MIT
  min_ansible_version: "2.16"
  platforms:
    - name: Ubuntu
    - name: Debian
dependencies: []
