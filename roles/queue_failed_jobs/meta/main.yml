---
galaxy_info:
  author: The stoker.laravel maintainers
  description: List, retry, forget or prune failed jobs
  license: MIT
  min_ansible_version: "2.16"
  platforms:
    - name: Ubuntu
    - name: Debian
dependencies: []
