---
galaxy_info:
  author: The stoker.laravel maintainers
  description: Search the job history of all hosts
  license: MIT
  min_ansible_version: "2.16"
  platforms:
    - name: Ubuntu
    - name: Debian
dependencies: []
