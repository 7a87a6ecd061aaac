---
galaxy_info:
  author: The stoker.laravel maintainers
  description: Check the health of workers, Horizon and queues
  license: MIT
  min_ansible_version: "2.16"
  platforms:
    - name: Ubuntu
    - name: Debian
dependencies: []
