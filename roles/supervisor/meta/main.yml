---
galaxy_info:
  author: The stoker.laravel maintainers
  description: Install and start Supervisor, with a stop that lets jobs finish
  license: MIT
  min_ansible_version: "2.16"
  platforms:
    - name: Ubuntu
    - name: Debian
dependencies: []
